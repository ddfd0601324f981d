"""Noticing that an account has passed between a child and an adult.

Each user keeps a short history of readings, one for each block of posts. A change is a point in it where the age that
the writing suggests crosses between minor and adult, and the habits of writing shift with it. Topics move the first
alone, so the second is what tells a new author from a new subject. Readings are in units that every model shares.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import compiled
from agewatch.profiling.evidence.age_classes import ADULT_CLASS
from agewatch.profiling.evidence.records import Change
from agewatch.profiling.features.bags import HABITS, STYLE, Counts
from agewatch.profiling.intrinsics import move
from agewatch.profiling.models.folds import Keys
from agewatch.profiling.models.model import Model
from agewatch.profiling.models.scoring import judged
from agewatch.profiling.ragged import Ragged

# A reading's bytes: its language, its words, the log likelihood of a minor against an adult, square roots of rates.
_LANGUAGE, _WORDS, _MINOR, _RATES = range(4)
_SIZE = _RATES + len(STYLE) - 1
_WORDS_UNIT, _MINOR_UNIT, _MINOR_ZERO, _RATE_UNIT = 4, 1 / 16, 128, 1 / 255

_BLOCKS = 10  # in a history; the oldest are merged beyond that
_BLOCK_WORDS = 60  # a shorter block takes in the next
_SIDE_WORDS = 300  # on each side of a change
# A change's score: the gap in age, less a share of how far it lies to one side of 18, plus the shift in habits.
_LOPSIDED, _HABITS, _THRESHOLD = 0.4, 4.0, 2.7
_LEAST_GAP = 1.5
_FULL_WORDS = 1000.0  # all of that counts for less where a side has few words against this
_USUAL_NOISE = 0.25  # the variance of a rate's square root, times words, if counts were Poisson


def follow_many(
    model: Model, keys: Keys, blocks: Sequence[bytes], histories: Sequence[bytes]
) -> tuple[Ragged, dict[int, Change]]:
    """Adds each user's block, the bag of their posts since the last call, to their history, which starts as b"".

    Returns the new histories, and by place the changes that were found. A user may appear only once in a call.
    """
    table, stored = np.zeros((len(blocks), _BLOCKS + 1, _SIZE), np.uint8), Ragged.of(histories, np.uint8)
    sizes, findings = stored.sizes // _SIZE, np.zeros((len(blocks), 2))
    _follow(stored.items, stored.starts, _readings(model, keys, Ragged.of(blocks)), table, sizes, findings)
    changes = {
        place: Change("minor" if findings[place, 1] > 0 else "adult", float(findings[place, 0]) - _THRESHOLD)
        for place in np.flatnonzero(findings[:, 0]).tolist()
    }
    starts = np.arange(len(blocks)) * (_BLOCKS + 1) * _SIZE
    return Ragged(table.ravel(), starts, starts + sizes * _SIZE), changes


def _readings(model: Model, keys: Keys, blocks: Ragged) -> NDArray[np.uint8]:
    """A row for each block. It has no words where the model cannot read the block."""
    counts, table = Counts(blocks), np.zeros((len(blocks), _SIZE), np.float32)
    rates = counts.style()  # its first two columns are no rates; one becomes posts a word, like the habits after them
    rates[:, 1] = 1
    rates[:, 1 : 2 + len(HABITS)] /= np.maximum(rates[:, :1], 1)
    table[:, _RATES:] = np.sqrt(rates[:, 1:]) / _RATE_UNIT
    for lang, part, places, features in judged(model.parts, blocks, keys, counts, least_words=0):
        likelihoods, minors = part.likelihoods(features), part.shares[:ADULT_CLASS]
        minor = (likelihoods[:, :ADULT_CLASS] * minors).sum(axis=1) / minors.sum() / likelihoods[:, ADULT_CLASS]
        table[places, _LANGUAGE] = sum(lang.encode()) % 256
        table[places, _WORDS] = counts.words[places] / _WORDS_UNIT
        table[places, _MINOR] = np.log(minor) / _MINOR_UNIT + _MINOR_ZERO
    return np.minimum(np.maximum(np.rint(table), 0), 255).astype(np.uint8)


@compiled
def _follow(stored: Any, starts: Any, readings: Any, table: Any, sizes: Any, findings: Any) -> None:
    """Writes each history to `table` with its reading added, and the score and direction of a change to `findings`."""
    for user in range(len(readings)):
        history, size = table[user], sizes[user]
        move(stored, starts[user], history, 0, size * _SIZE)
        if not readings[user, _WORDS]:
            continue
        for column in range(_SIZE):
            history[size, column] = readings[user, column]
        if size and history[0, _LANGUAGE] != history[size, _LANGUAGE]:
            # Habits differ between one person's languages. A stray block is passed over; a short history gives way.
            sizes[user] = _drop_first(history, max(size, 2), 1)
            continue
        size = _shortened(history, size + 1)
        score, split, gap = _likeliest_change(history[:size].ravel())
        if score >= _THRESHOLD:
            findings[user, 0], findings[user, 1] = score, gap
            size = _drop_first(history, size, split + 1)
        sizes[user] = size


@compiled
def _shortened(history: Any, size: int) -> int:
    """Merges the newest block into a short one before it, or else the oldest two of a full history."""
    if size > 1 and history[size - 2, _WORDS] * _WORDS_UNIT < _BLOCK_WORDS:
        _merge(history[size - 2], history[size - 1])
        return size - 1
    if size > _BLOCKS:
        _merge(history[1], history[0])
        return _drop_first(history, size, 1)
    return size


@compiled
def _merge(into: Any, other: Any) -> None:
    first, second = float(into[_WORDS]), float(other[_WORDS])
    for column in range(_SIZE):
        into[column] = np.rint((first * into[column] + second * other[column]) / (first + second))
    into[_WORDS] = min(first + second, 255)


@compiled
def _drop_first(history: Any, size: int, count: int) -> int:
    for block in range(count, size):
        for column in range(_SIZE):
            history[block - count, column] = history[block, column]
    return size - count


@compiled
def _sides(history: Any, split: int, column: int) -> tuple[float, float, float]:
    """A column's mean before and after the split, by words, and its squared deviations from them, times words."""
    before = after = first = last = squares = 0.0
    for block in range(len(history) // _SIZE):
        words, value = history[block * _SIZE + _WORDS] * float(_WORDS_UNIT), float(history[block * _SIZE + column])
        squares += words * value * value
        if block < split:
            before, first = before + words * value, first + words
        else:
            after, last = after + words * value, last + words
    return before / first, after / last, squares - before * before / first - after * after / last


@compiled
def _likeliest_change(history: Any) -> tuple[float, int, float]:
    """The best split's score, its first block, and how much more like a minor's the writing is after it."""
    blocks, best = len(history) // _SIZE, (0.0, 0, 0.0)
    first = total = 0.0
    for block in range(blocks):
        total += history[block * _SIZE + _WORDS] * _WORDS_UNIT
    for split in range(1, blocks):
        first += history[(split - 1) * _SIZE + _WORDS] * _WORDS_UNIT
        before, after, _ = _sides(history, split, _MINOR)
        before, after = (before - _MINOR_ZERO) * _MINOR_UNIT, (after - _MINOR_ZERO) * _MINOR_UNIT
        if min(first, total - first) < _SIDE_WORDS or abs(after - before) < max(abs(after + before) / 2, _LEAST_GAP):
            continue
        words, shift = first * (total - first) / total, 0.0
        for column in range(_RATES, _SIZE):
            old, new, squares = _sides(history, split, column)
            noise = (squares * _RATE_UNIT**2 + 3 * _USUAL_NOISE) / (blocks + 1)
            shift += math.log1p(((new - old) * _RATE_UNIT) ** 2 * words / noise / 3)
        score = abs(after - before) - _LOPSIDED * abs(after + before) + _HABITS * shift / (_SIZE - _RATES)
        score *= math.sqrt(words / (words + _FULL_WORDS))
        if score > best[0]:
            best = score, split, after - before
    return best
