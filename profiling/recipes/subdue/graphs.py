"""Labelled graphs, as arrays."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agewatch.profiling.errors import AgewatchError

Numbers = NDArray[np.int64]
_FIELD = re.compile(r'"[^"]*"|%.*|[^\s%]+')


class Graph(NamedTuple):
    """Vertices and edges share one set of label numbers. Vertex v's edges are incident[starts[v]:starts[v + 1]]."""

    labels: Numbers
    sources: Numbers
    targets: Numbers
    edge_labels: Numbers
    directed: NDArray[np.bool_]
    starts: Numbers
    incident: Numbers


def build(
    labels: ArrayLike, sources: ArrayLike, targets: ArrayLike, edge_labels: ArrayLike, directed: ArrayLike
) -> Graph:
    """A graph from its vertices' labels and its edges. Each vertex lists its edges in the order given, a loop once."""
    labels, sources, targets, edge_labels = (np.array(a, np.int64) for a in (labels, sources, targets, edge_labels))
    edges, is_link = np.arange(len(sources)), sources != targets
    ends, edges = np.concatenate([sources, targets[is_link]]), np.concatenate([edges, edges[is_link]])
    starts = np.concatenate([[0], np.bincount(ends, minlength=len(labels)).cumsum()])
    incident = edges[np.lexsort((edges, ends))]
    return Graph(labels, sources, targets, edge_labels, np.full(len(sources), directed, np.bool_), starts, incident)


def parse(text: str) -> tuple[Graph, Sequence[str]]:
    """A graph in SUBDUE's own format, and the name of each label.

    Lines are `v NUMBER LABEL`, numbered from 1; `u FROM TO LABEL` for an undirected edge, and `d` or `e` for a
    directed one. `%` starts a comment.
    """
    names: dict[str, int] = {}
    labels: list[int] = []
    edges = []
    for number, line in enumerate(text.splitlines(), 1):
        match [field.strip('"') for field in _FIELD.findall(line) if field[0] != "%"]:
            case []:
                pass
            case ["v", vertex, label] if vertex == str(len(labels) + 1):
                labels.append(names.setdefault(label, len(names)))
            case ["u" | "d" | "e" as kind, source, target, label] if all(
                end.isdecimal() and 0 < int(end) <= len(labels) for end in (source, target)
            ):
                edges.append((int(source) - 1, int(target) - 1, names.setdefault(label, len(names)), kind != "u"))
            case _:
                raise AgewatchError(f"line {number} of the graph is neither the next vertex nor an edge between two")
    return build(labels, *np.array(edges, np.int64).reshape(-1, 4).T), list(names)
