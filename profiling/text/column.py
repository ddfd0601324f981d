"""Many short texts in one array, so that NumPy can look at all of them at once."""

from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import inner, wide
from agewatch.profiling.text.characters import CODE, PADDING, Codes, code_points, text_of
from agewatch.profiling.text.letters import plain

Places = NDArray[np.intp]

SPACE = ord(" ")
_FIRST_ACCENT = 0x300
_ANY = 1 << 31  # as a limit, none


@inner
def _cut(codes: Codes, starts: Places, stops: Places, run: int, longest: int, out: Codes, spaces: Places) -> None:
    size = spaces[0] = 0
    out[0] = SPACE
    for text in range(len(starts)):
        last = repeats = -1
        for at in range(np.uint64(starts[text]), np.uint64(stops[text])):
            code = wide(codes[at] & CODE)
            repeats, last = (repeats + 1) * (code == last), code
            out[np.uint64(size + 1)] = code
            size += repeats < run
        size = min(size, spaces[text] + longest) + 1
        out[size], spaces[text + 1] = SPACE, size
    out[size : size + 1 + PADDING] = SPACE


class Column:
    """Texts that hold no space. `codes` has their code points with a space on both sides of each, at `spaces`."""

    def __init__(self, padded: Codes, spaces: Places | None = None) -> None:
        """`padded` is `codes` and then PADDING."""
        self.padded, self.codes = padded, padded[:-PADDING]
        self.spaces = (self.codes == SPACE).nonzero()[0] if spaces is None else spaces
        self._starts, self._stops = self.spaces[:-1] + 1, self.spaces[1:]
        self.sizes = self._stops - self._starts

    @classmethod
    def from_text(cls, text: str) -> Self:
        """From a text with a space on both sides of each."""
        column = cls(code_points(text + " " * PADDING))
        column.text = text
        return column

    @classmethod
    def of(cls, texts: list[str]) -> Self:
        return cls.from_text(" ".join(["", *texts, ""]))

    @classmethod
    def cut(cls, codes: Codes, starts: Places, stops: Places, *, run: int = _ANY, longest: int = _ANY) -> Self:
        """From spans of code points, with each run of one character cut to `run`, and then each text to `longest`."""
        padded = np.empty(int((stops - starts).sum()) + len(starts) + 1 + PADDING, np.uint32)
        spaces = np.empty(len(starts) + 1, np.intp)
        _cut(codes, starts, stops, run, longest, padded, spaces)
        return cls(padded[: spaces[-1] + 1 + PADDING], spaces)

    @cached_property
    def text(self) -> str:
        return text_of(self.codes)

    @property
    def texts(self) -> list[str]:
        return self.text.split(" ")[1:-1]

    @property
    def firsts(self) -> Codes:
        return self.codes[self._starts]

    def taken(self, places: Places | slice = slice(None), *, run: int = _ANY, longest: int = _ANY) -> "Column":
        """Some of the texts, or all, with the limits of `cut`.

        >>> Column.of(["holaaaa", "!!!!!"]).taken(run=2, longest=4).texts
        ['hola', '!!']
        """
        return Column.cut(self.codes, self._starts[places], self._stops[places], run=run, longest=longest)

    def at(self, places: Places) -> list[str]:
        return self.taken(places).texts if len(places) else []

    def strings(self, kinds: NDArray[np.integer] | int = 0) -> NDArray[np.uint32]:
        """The texts as a `table.Table` takes them."""
        rows = np.empty((len(self.sizes), 3), np.uint32)
        rows[:, 0], rows[:, 1], rows[:, 2] = self._starts, self._stops, kinds
        return rows

    def have(self, marked: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Whether each text has one of the marked code points."""
        found = np.zeros(len(self.sizes), np.bool_)
        found[self._stops.searchsorted(marked.nonzero()[0])] = True
        return found

    @cached_property
    def stretched(self) -> NDArray[np.bool_]:
        """Whether each text has one character three times in a row."""
        doubled = self.codes[1:] == self.codes[:-1]
        return self.have(doubled[1:] & doubled[:-1] & (self.codes[2:] != SPACE))

    def replaced(self, changes: dict[int, str]) -> "Column":
        """With other texts at some places."""
        if not changes:
            return self
        places, others = np.fromiter(changes, np.intp, len(changes)), Column.of(list(changes.values()))
        starts, stops = self._starts.copy(), self._stops.copy()
        starts[places], stops[places] = others._starts + len(self.codes), others._stops + len(self.codes)
        return Column.cut(np.concatenate([self.codes, others.codes]), starts, stops)

    def plain(self) -> "Column":
        """In plain letters."""
        places = self.have(self.codes >= _FIRST_ACCENT).nonzero()[0]
        if not len(places):
            return self
        typed = self.at(places)
        pairs = zip(places.tolist(), typed, plain(" ".join(typed)).split(" "), strict=False)
        return self.replaced({at: new for at, old, new in pairs if new not in (old, "")})

    @cached_property
    def lower(self) -> "Column":
        return Column.from_text(self.text.lower())
