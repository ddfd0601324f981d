"""The compiled step that takes a batch's events into their users' columns."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agewatch.daemon.birth_dates import DAY
from agewatch.daemon.users.batch import Indices, objects
from agewatch.daemon.users.table import UserTable
from agewatch.profiling.compiled import compiled
from agewatch.profiling.intrinsics import move
from agewatch.profiling.ragged import Ragged

WINDOW = 1000  # a user's latest events, within which an id or a text counts once
EARLY_POINTS = (4, 10, 18)
STEADY_FROM, STEADY_STEP = 26, 8
BUSY_FROM, BUSY_STEP = 130, 16
FLOOD_SECONDS, FLOOD_STEP = 600, 256  # a busy user is scored once in this long, or once in so many posts
SAME_PERIOD = 7 * DAY  # posts further apart than this are not decayed as one

# What became of an event. One that is WAITING comes after its user's turn ended, and is given again.
WAITING, ERASED, DUPLICATE, REPEAT, WORDLESS, EVIDENCE, FACT = range(7)
# Why a user's turn ended before their events ran out: one of them calls for a score, they reached a scoring point, or
# their next post comes so long after the pending ones that those must be merged first.
SCORE, SCORING_POINT, MERGE = range(1, 4)


class Events(NamedTuple):
    """Columns of a batch, in the order of their users' slots and then of arrival."""

    slots: Indices
    times: NDArray[np.float64]
    digests: NDArray[np.uint64]
    is_post: NDArray[np.bool_]
    has_terms: NDArray[np.bool_]
    needs_score: NDArray[np.bool_]  # as a stated age does, and any other event but a connection


class Turn(NamedTuple):
    outcomes: NDArray[np.int8]  # for each event
    ordinals: Indices  # each post's number among its user's
    slots: Indices  # for each user
    endings: NDArray[np.int8]


def take_turn(table: UserTable, events: Events, now: float) -> Turn:
    """Applies each user's events up to the first after which they must be scored.

    Scoring points therefore depend on a user's own events, and never on where a batch ends.
    """
    firsts = np.flatnonzero(np.diff(events.slots, prepend=-1, append=-1))
    slots = events.slots[firsts[:-1]]
    windows, count = table.windows[slots], len(events.slots)
    grown = Ragged(np.empty(windows.sizes.sum() + count, np.uint64), np.empty_like(slots), np.empty_like(slots))
    turn = Turn(np.zeros(count, np.int8), np.zeros(count, np.int64), slots, np.zeros(len(slots), np.int8))
    _take_turn(table.columns, events, firsts, now, windows.arrays, grown.arrays, turn)
    table.windows.put(slots, grown)
    return turn


@compiled
def is_scoring_point(judged: int, since_last: float) -> bool:
    if judged < STEADY_FROM:
        return judged in EARLY_POINTS
    if judged < BUSY_FROM:
        return (judged - STEADY_FROM) % STEADY_STEP == 0
    return (judged - BUSY_FROM) % (BUSY_STEP if since_last >= FLOOD_SECONDS else FLOOD_STEP) == 0


@compiled
def _seen(window: Any, digest: Any) -> tuple[bool, bool, bool]:
    """Whether the window holds this id, this content, and the two together."""
    half = np.uint64(32)
    same_id = same_content = same_both = False
    for each in window:
        differences = each ^ digest
        same_id |= differences >> half == 0
        same_content |= differences << half == 0
        same_both |= differences == 0
    has_id = digest >> half != 0
    return same_id and has_id, same_content and digest << half != 0, same_both and has_id


@compiled
def _take_turn(columns: Any, events: Any, firsts: Any, now: float, windows: Any, new_windows: Any, turn: Any) -> None:
    (held, held_starts, held_ends), (grown, starts, ends), end = windows, new_windows, 0
    for place in range(len(turn.slots)):
        user, start = columns[turn.slots[place]], end
        end += held_ends[place] - held_starts[place]
        move(held, held_starts[place], grown, start, end - start)
        for event in range(firsts[place], firsts[place + 1]):
            time, digest = events.times[event], events.digests[event]
            if time <= user.erased_until:
                turn.outcomes[event] = ERASED
                continue
            if events.has_terms[event] and user.judged > user.merged and time - user.last_post > SAME_PERIOD:
                turn.endings[place] = MERGE
                break
            same_id, same_content, duplicate = _seen(grown[start:end], digest)
            user.applied += events.is_post[event]
            turn.ordinals[event] = user.applied
            if duplicate:
                turn.outcomes[event] = DUPLICATE
                continue
            if digest:
                grown[end] = digest
                end += 1
                start = max(start, end - WINDOW)
            user.last_seen = max(user.last_seen, time)
            user.touched = max(now, user.last_seen)
            if events.is_post[event]:
                user.posts += not same_id
                turn.outcomes[event] = REPEAT if same_content else EVIDENCE if events.has_terms[event] else WORDLESS
            else:
                turn.outcomes[event] = FACT
            if turn.outcomes[event] == EVIDENCE:
                user.judged += 1
                user.last_post = max(user.last_post, time)
                if is_scoring_point(user.judged, abs(time - user.last_point)):
                    turn.endings[place], user.last_point = SCORING_POINT, time
                    break
            if events.needs_score[event] and turn.outcomes[event] != REPEAT:
                turn.endings[place] = SCORE
                break
        starts[place], ends[place] = start, end


def cite(table: UserTable, slots: Indices, weights: NDArray[np.float32], post_ids: Ragged) -> None:
    """Keeps, for each direction, the ids of each user's posts with the highest `weights`."""
    places = np.empty(weights.shape, np.int64)
    _rank(table.columns, slots, weights, places)
    posts, directions = np.nonzero(places >= 0)
    distinct, which = np.unique(posts, return_inverse=True)
    table.cited[slots[posts], directions, places[posts, directions]] = objects(post_ids[distinct].texts())[which]


@compiled
def _rank(columns: Any, slots: Any, weights: Any, places: Any) -> None:
    for post in range(len(slots)):
        for direction in range(2):
            best = columns[slots[post]].cited_weights[direction]
            weakest = 0
            for place in range(len(best)):  # `argmin` would have Numba import SciPy at each start
                weakest = place if best[place] < best[weakest] else weakest
            places[post, direction] = -1
            if weights[post, direction] > best[weakest]:
                best[weakest], places[post, direction] = weights[post, direction], weakest
