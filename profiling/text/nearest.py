"""Finds the dictionary word that a spelling most likely stands for, among those that sound like it.

A word's key is what is left of it once the letters that are confused are merged, those that are often lost are gone,
and no letter is doubled. Words are filed by that key and, if they are common, by its consonants too.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import compiled, inner, subroutine, wide
from agewatch.profiling.intrinsics import wrapped
from agewatch.profiling.text import slips
from agewatch.profiling.text.dictionary import COMMON, Dictionary
from agewatch.profiling.text.slips import END, UNACCENTED, Habits, Letters, latin

Guess = tuple[float, str]  # a score, and the words

MOST_CANDIDATES = 32  # the commonest words of each key
# By its length. A short string is near too many words for more than its accents and repeats to be changed.
SHORTNESS = (0.0, 9.0, 9.0, 1.8, 0.8, 0.3, 0.0)
CLEAR_SLIP = 1.5  # slips that cost less are spelling by ear, and pay only their share of SHORTNESS
OTHER_NAME = 1.4  # names vary freely
SAME_LETTERS = 0.8  # a bonus: many words are typed more often without their accent than with it
LOST_VOWEL = 1.5  # no more than the cheapest habit that loses a vowel which is not silent

# The ways of keying a word. The last only drops accents and apostrophes.
_SOUND, _CONSONANTS, _BARE = range(3)
_BUCKETS = 1 << 18
_WORD = np.dtype(
    [("frequency", "f8"), ("start", "i4"), ("end", "i4"), ("key", "u4", 2), ("next", "i4", 2), ("is_name", "?")],
    align=True,
)
Words = NDArray[Any]
Costs = tuple[float, float, float]  # of a doubled letter, inside a word and at its end; of any respelling


@subroutine
def _key(word: Letters, letters: Letters) -> tuple[int, int]:
    """The hash and the length of a key. `letters` has what each letter becomes, or 0 if it is dropped."""
    key = size = last = 0
    for at in range(1, len(word) - 1):
        letter = wide(letters[word[at]])
        if letter and letter != last:
            key, size, last = wrapped(key + letter, wide(0x2545F4914F6CDD1D)), size + 1, letter
    return key >> 32 & 0xFFFFFFFF, size


@inner
def _file(text: Letters, words: Words, keyings: Letters, firsts: NDArray[np.int32]) -> None:
    """Chains the words of each bucket, the commonest first."""
    for number in range(len(words) - 1, -1, -1):
        word = words[number]
        for way in range(_CONSONANTS + 1 if word.frequency >= COMMON else _SOUND + 1):
            key, _ = _key(text[word.start : word.end], keyings[way])
            word.key[way], word.next[way] = key, firsts[way, key % _BUCKETS]
            firsts[way, key % _BUCKETS] = number


@inner
def _score(
    typed: Letters, meant: Letters, frequency: float, is_name: bool, cost: float, bare: Letters, respelling: float
) -> float:
    """That of a word, given the cost of the slips that lead from it to what was typed."""
    key, size = _key(typed, bare)
    if key == _key(meant, bare)[0]:
        cost -= SAME_LETTERS
    else:
        cost += respelling + SHORTNESS[min(size, len(SHORTNESS) - 1)] * min(1, cost / CLEAR_SLIP)
    is_same = len(typed) == len(meant)
    for at in range(len(typed) * is_same):
        is_same &= UNACCENTED[meant[at]] == typed[at]
    return frequency - (cost + OTHER_NAME if is_name and not is_same else cost)


@compiled
def _search(
    as_typed: bytes,
    as_spelt: bytes,
    spent: float,
    best: float,
    text: Letters,
    words: Words,
    keyings: Letters,
    firsts: NDArray[np.int32],
    habits: Habits,
    costs: Costs,
    distinct: int,
) -> tuple[float, int]:
    typed, spelling, found = np.frombuffer(as_typed, np.uint8), np.frombuffer(as_spelt, np.uint8), -1
    paths = slips.new_paths()
    for way in (_SOUND, _CONSONANTS):
        key, _ = _key(spelling, keyings[way])
        number, tried = firsts[way, key % _BUCKETS], 0
        while number >= 0 and tried < MOST_CANDIDATES:
            word = words[number]
            if word.frequency - spent + (SAME_LETTERS if way == _SOUND else -LOST_VOWEL) <= best:
                break
            meant, is_alike = text[word.start : word.end], word.key[way] == key
            if is_alike and (way == _SOUND or len(meant) - 2 > distinct):
                limit = word.frequency + SAME_LETTERS - spent - best
                cost = spent + slips.cost(spelling, meant, limit, habits, costs[:2], False, paths)
                score = _score(typed, meant, word.frequency, word.is_name, cost, keyings[_BARE], costs[2])
                if score > best:
                    best, found = score, number
            number, tried = word.next[way], tried + is_alike
    return best, found


class Nearest:
    """`rules` are the rows of a language's `rules.tsv`, by kind."""

    def __init__(
        self, dictionary: Dictionary, rules: Mapping[str, Sequence[Sequence[str]]], costs: Mapping[str, float]
    ):
        self._dictionary, groups = dictionary, dictionary.standard.groups
        sizes = [group.words.count(" ") + 1 for group in groups]
        self._habits = slips.habits_of(rules["habit"])
        self._costs = costs["doubled"], costs["doubled last"], costs["respelling"]
        self._keyings = _keyings(rules)
        self._text = _marked(" ".join(group.words for group in groups).replace(" ", "$^"))
        self._words = np.zeros(sum(sizes), _WORD)
        self._words["frequency"] = np.repeat([group.frequency for group in groups], sizes)
        self._words["is_name"] = np.repeat([group.is_name for group in groups], sizes)
        self._words["end"] = np.flatnonzero(self._text == END) + 1
        self._words["start"][1:] = self._words["end"][:-1]
        self._firsts = np.full((2, _BUCKETS), -1, np.int32)
        _file(self._text, self._words, self._keyings, self._firsts)

    def by_sound(self, typed: str, spelling: str, spent: float, best: Guess) -> Guess:
        """The better of `best` and the words that sound like `spelling`, which costs `spent` to get from `typed`."""
        tables = self._text, self._words, self._keyings, self._firsts, self._habits, self._costs
        score, number = _search(
            latin(f"^{typed}$"), latin(f"^{spelling}$"), spent, best[0], *tables, len(set(spelling))
        )
        if number < 0:
            return best
        _, start, end, *_ = self._words.item(number)
        return score, self._text[start + 1 : end - 1].tobytes().decode("latin-1")

    def by_accident(self, typed: str, meant: str, spent: float, best: Guess) -> Guess:
        """The better of `best` and one word, allowing for accidents of the keyboard."""
        frequency, is_name = self._dictionary.standard.get(meant) or 0.0, meant in self._dictionary.names
        pair, limit = (_marked(typed), _marked(meant)), frequency + SAME_LETTERS - spent - best[0]
        cost = spent + slips.cost(*pair, limit, self._habits, self._costs[:2], True, slips.new_paths())
        score = _score(*pair, frequency, is_name, cost, self._keyings[_BARE], self._costs[2])
        return (score, meant) if score > best[0] else best


def _marked(word: str) -> Letters:
    return np.frombuffer(latin(f"^{word}$"), np.uint8)


def _keyings(rules: Mapping[str, Sequence[Sequence[str]]]) -> Letters:
    sound, bare = np.arange(256, dtype=np.uint8), UNACCENTED.copy()
    for (groups,) in rules["alike"]:
        for group in latin(groups).split():
            sound[list(group)] = group[0]
    for (letters,) in rules["silent"]:
        sound[list(latin(letters))] = 0
    bare[ord("'")] = 0
    return np.stack([sound, sound * ~np.isin(sound, list(b"aeiou")), bare])
