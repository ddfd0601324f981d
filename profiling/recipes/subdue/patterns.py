"""Small connected graphs, and whether two of them are the same."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

_REFINEMENTS = 3


class Edge(NamedTuple):
    source: int
    target: int
    label: int
    directed: bool


@dataclass(frozen=True)
class Pattern:
    """Each vertex's label, and the edges between positions in `labels`."""

    labels: tuple[int, ...]
    edges: tuple[Edge, ...] = ()

    def match(self, other: "Pattern") -> list[int] | None:
        """An isomorphism, as the position in `other` of each vertex here, or None if there is none."""
        if sorted(self._colours) != sorted(other._colours):
            return None
        untried: list[list[int]] = [[]]
        while untried:
            images = untried.pop()
            vertex = len(images)
            if vertex == len(self.labels):
                return images
            for image, colour in enumerate(other._colours):
                if (
                    colour == self._colours[vertex]
                    and other.labels[image] == self.labels[vertex]
                    and image not in images
                ):
                    longer = [*images, image]
                    if all(self._links[vertex].get(v) == other._links[image].get(i) for v, i in enumerate(longer)):
                        untried.append(longer)
        return None

    @cached_property
    def _links(self) -> list[dict[int, Counter[tuple[int, int]]]]:
        """For each vertex and neighbour, the edges between them, counted by label and way."""
        links: list[dict[int, Counter[tuple[int, int]]]] = [defaultdict(Counter) for _ in self.labels]
        for source, target, label, directed in self.edges:
            links[source][target][label, directed] += 1
            links[target][source][label, 2 * directed] += 1
        return links

    @cached_property
    def _colours(self) -> list[int]:
        """Weisfeiler-Leman colours: only vertices of one colour can match, which leaves the search little to try."""
        colours = list(self.labels)
        for _ in range(_REFINEMENTS):
            colours = [
                hash((colour, *sorted((colours[other], *kind) for other in links for kind in links[other].elements())))
                for colour, links in zip(colours, self._links, strict=True)
            ]
        return colours
