"""Many posts in one string, with no Python object for any post."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np

from agewatch.profiling.text.table import Integers


@dataclass(frozen=True, eq=False)
class Texts(Sequence[str]):
    """`spans` has each post's start and stop in `text`, where a line break follows it.

    >>> list(Texts.of(["one", "", "three"])[1:])
    ['', 'three']
    """

    text: str
    spans: Integers

    @staticmethod
    def of(texts: Sequence[str]) -> "Texts":
        if isinstance(texts, Texts):
            return texts
        sizes = np.fromiter(map(len, texts), np.int64, len(texts))
        stops = (sizes + 1).cumsum() - 1
        return Texts("\n".join([*texts, ""]), np.column_stack([stops - sizes, stops]))

    @staticmethod
    def joined(parts: Sequence["Texts"]) -> "Texts":
        starts = np.cumsum([0, *(len(part.text) for part in parts)])
        spans = np.concatenate([part.spans + start for part, start in zip(parts, starts, strict=False)])
        return Texts("".join(part.text for part in parts), spans)

    @property
    def sizes(self) -> Integers:
        """Of each post, with its line break."""
        return self.spans[:, 1] - self.spans[:, 0] + 1

    def __len__(self) -> int:
        return len(self.spans)

    @overload
    def __getitem__(self, at: int) -> str: ...
    @overload
    def __getitem__(self, at: slice) -> "Texts": ...
    def __getitem__(self, at: int | slice) -> "str | Texts":
        if not isinstance(at, slice):
            return self.text[self.spans.item(at, 0) : self.spans.item(at, 1)]
        spans = self.spans[at]
        start, stop = spans.min(initial=len(self.text)), spans.max(initial=0)
        return Texts(self.text[start : stop + 1], spans - start)
