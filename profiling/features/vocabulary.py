"""What is known of each distinct token, worked out once in Python and kept in arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import compiled
from agewatch.profiling.features.bags import Entries, Integers
from agewatch.profiling.features.chunks import Bytes, Chunks
from agewatch.profiling.features.terms import SHAPES, TYPED, digest, term
from agewatch.profiling.features.traits import WordTraits, shape_traits
from agewatch.profiling.text.language import LANGUAGES, OUTCOMES, evidence
from agewatch.profiling.text.letters import plain
from agewatch.profiling.text.normaliser import Normaliser, stopwords
from agewatch.profiling.text.stated_age_gate import marks
from agewatch.profiling.text.tokens import Kind, Token, tokenize

CAPACITY = 1 << 19
MAX_CHARACTERS = 1 << 23
MAX_WORDS = 4  # of one token's standard form
SKIPPED = -1  # in place of a post's language

# One token in one language. `typed` is 0 where it is the standard word, and `folded` where it must not tell two posts
# apart. `more` is where the further words of its standard form start in `Vocabulary.more`; a zero ends them.
ROW = np.dtype(
    [(name, "i8") for name in ("traits", "marks")]
    + [(name, "u4") for name in ("word", "more", "typed", "outline", "folded", "letters")],
    align=True,
)
Rows = NDArray[Any]

# These name other people or pages, so only their kind is kept.
_ADDRESSES = frozenset({Kind.URL, Kind.EMAIL, Kind.HANDLE})


@compiled
def _unseen(tokens: Entries, ends: Integers, views: Integers, seen: Bytes, found: Integers) -> int:
    """Lists `token << 3 | view` for each token that its post's view has not met yet, and marks it as met."""
    size = start = 0
    for post in range(len(ends)):
        view = views[post]
        if view != SKIPPED:
            for i in range(start, ends[post]):
                if not seen[tokens[i]] >> view & 1:
                    seen[tokens[i]] |= 1 << view
                    found[size] = tokens[i] << 3 | view
                    size += 1
        start = ends[post]
    return size


class Vocabulary:
    """Numbers the tokens of posts, and fills each token's row when a post of that language first needs it."""

    def __init__(self, normaliser: Normaliser) -> None:
        self._normaliser = normaliser
        self._traits: dict[str, WordTraits] = {}
        self._numbers: dict[Kind, dict[str, int]] = {kind: {} for kind in Kind}
        self._texts: list[str] = []
        self._kinds: list[Kind] = []
        self._characters = 0
        self._chunks = Chunks(self._cut)
        self._seen = np.zeros(CAPACITY, np.uint8)
        self._evidence = np.zeros((CAPACITY, len(OUTCOMES)), np.int8)
        self.rows: Rows = np.zeros((len(LANGUAGES), CAPACITY), ROW)
        self.more = np.zeros(len(LANGUAGES) * CAPACITY * MAX_WORDS + 1, np.uint32)
        self._more_used = 1

    def has_room(self, size: int) -> bool:
        """Whether `size` bytes of text fit, even if every one is a new token."""
        return len(self._texts) + size <= CAPACITY and self._characters <= MAX_CHARACTERS

    def tokens(self, text: bytes, posts: int) -> tuple[Entries, Integers]:
        """As `Chunks.tokens`."""
        return self._chunks.tokens(text, posts)

    def evidence(self, tokens: Entries, ends: Integers, wanted: NDArray[np.bool_]) -> Integers:
        """The summed language evidence of the wanted posts."""
        if new := [found >> 3 for found in self._new(tokens, ends, np.where(wanted, len(LANGUAGES), SKIPPED))]:
            self._evidence[new] = [evidence(self._token(number)) for number in new]
        running = np.zeros((ends[-1] + 1, len(OUTCOMES)), np.int64)
        self._evidence.take(tokens[: ends[-1]], axis=0).cumsum(axis=0, out=running[1:])
        sums: Integers = np.diff(running[ends], axis=0, prepend=0)[wanted]
        return sums

    def analyse(self, tokens: Entries, ends: Integers, langs: Integers) -> None:
        """Fills the rows that these posts need."""
        if new := self._new(tokens, ends, langs):
            places = np.array(new)
            rows = [self._row(self._token(found >> 3), LANGUAGES[found & 7]) for found in new]
            self.rows[places & 7, places >> 3] = np.array(rows, ROW)

    def _new(self, tokens: Entries, ends: Integers, views: Integers) -> list[int]:
        found = np.empty(ends[-1], np.int64)
        new: list[int] = found[: _unseen(tokens, ends, views, self._seen, found)].tolist()
        return new

    def _cut(self, chunk: str) -> list[int]:
        numbers = []
        for text, _, _, kind in tokenize(chunk):
            number = self._numbers[kind].get(text)
            if number is None:
                number = self._numbers[kind][text] = len(self._texts)
                self._texts.append(text)
                self._kinds.append(kind)
                self._characters += len(text)
            numbers.append(number)
        return numbers

    def _token(self, number: int) -> Token:
        text = self._texts[number]
        return Token(text, 0, len(text), self._kinds[number])

    def _row(self, token: Token, lang: str) -> tuple[int, ...]:
        standard = self._normaliser.word(token, lang)
        marked = marks(token.text, standard, lang)
        if token.kind in _ADDRESSES:
            kind = "handle" if token.kind is Kind.HANDLE else "url"
            return shape_traits("", kind)[1], marked, term(f"<{kind}>"), 0, 0, term(kind, SHAPES), 0, 0
        typed = plain(token.text)
        lower = typed.lower()
        words = standard.split()[:MAX_WORDS] or [lower]
        shape, traits = shape_traits(typed, token.kind)
        letters = more = 0
        if token.kind is Kind.WORD:
            if lang not in self._traits:
                self._traits[lang] = WordTraits(lang, frozenset(stopwords(lang)))
            traits |= self._traits[lang](lower, words, known=self._normaliser.is_word(lower, lang))
            letters = len(typed)
        if len(words) > 1:
            more, self._more_used = self._more_used, self._more_used + len(words)
            self.more[more : self._more_used - 1] = [term(word) for word in words[1:]]
        as_typed = 0 if typed == standard else term(typed, TYPED)
        return traits, marked, term(words[0]), more, as_typed, term(shape, SHAPES), digest(lower) | 1, letters
