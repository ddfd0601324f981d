"""Reads an age from the phrases that were found in a text.

Every language may give a pattern for each rule below. A phrase counts unless the words around it show that it is
somebody else's, unreal, a question or a joke. These optional patterns say so:

    undone_before, undone_after                just before or just after any statement
    child_undone_before, child_undone_after    the same, for an age under 14, where jokes and fiction are commonest
    child_undone_near                          anywhere near such an age
    RULE_undone_before, RULE_undone_after      just before or just after one rule's phrases; child_RULE_... likewise
    the rule's `unless`                        anywhere near that kind of statement
"""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import takewhile
from typing import Literal, get_args

from agewatch.profiling.text.memo import Memo
from agewatch.profiling.text.phrase_grammar import is_sign
from agewatch.profiling.text.phrase_lines import Line
from agewatch.profiling.text.phrase_search import Match
from agewatch.profiling.text.school_years import EVERYWHERE, AgesByCountry, school_ages
from agewatch.profiling.text.stated_age import AGES, Kind, StatedAge

NEAR = 24  # words either side of a phrase; a bound keeps the work linear
_CLOSE = 10  # the same for an older age, which a word in another sentence seldom makes false
_CHILD, _ADULT = 14, 18
_HIDDEN_AGES = range(8, _ADULT)  # only a minor has a reason to write an age as a sum


@dataclass(frozen=True)
class Rule:
    """How the number in a pattern's phrases is read."""

    kind: Kind
    shift: tuple[int, int] = (0, 0)  # from the number said to the youngest and oldest age today
    unless: tuple[str, ...] = ()
    weak: bool = False  # counts only in a text with no other statement
    value: Literal["number", "sum", "difference", "total"] = "number"  # the last two are of an age and some years


POST_RULES = {
    "years_old": Rule("age"),
    "bare_age": Rule("age", unless=("measures",)),
    "tagged_age": Rule("age", unless=("measures", "character")),
    "sum": Rule("age", unless=("measures", "scores"), value="sum"),
    "almost": Rule("age", (-1, -1), ("measures",)),
    "under_child_limit": Rule("age", (-3, -1), ("measures",), weak=True),
    "under_teen_limit": Rule("age", (-5, -1), ("measures",), weak=True),
    "banned": Rule("age", (0, 1), weak=True),
    "aside": Rule("age", unless=("measures", "character"), weak=True),
    "remark": Rule("age", unless=("character",), weak=True),
    "turned": Rule("birthday", unless=("anniversary",)),
    "turned_lately": Rule("birthday", (0, 1), ("anniversary",)),
    "turning": Rule("birthday", (-1, -1), ("anniversary",)),
    "turning_sometime": Rule("birthday", (-1, 0), ("anniversary",)),
    "turning_next_year": Rule("birthday", (-2, -1), ("anniversary",)),
    "years_ahead": Rule("birthday", (-1, 0), value="difference"),
    "years_back": Rule("birthday", (-1, 1), weak=True, value="total"),
    "party": Rule("birthday", (-1, 0), ("anniversary",), weak=True),
    "undated_birthday": Rule("birthday", (-1, 0), ("anniversary",), weak=True),
    "born": Rule("birth_year", unless=("character",)),
    "enrolled": Rule("school_year", unless=("staff",)),
    "enrolling": Rule("school_year", (-1, 0), ("staff",)),
}
BIO_RULES = {
    "bio_age": Rule("age", unless=("not_a_person",)),
    "bio_number": Rule("age", unless=("not_a_person", "other_numbers")),
    "bio_sum": Rule("age", unless=("not_a_person", "other_numbers"), value="sum"),
    "bio_under": Rule("age", (-3, -1), ("not_a_person", "other_numbers")),
    "bio_born": Rule("birth_year", unless=("not_a_person",)),
    "bio_school": Rule("school_year", unless=("not_a_person", "staff", "subject")),
}
NAME_RULES = {"name_age": Rule("name", unless=("not_a_person",))}
WISH_RULES = {"wish": Rule("wish", unless=("wish_for_another", "taunt"))}
_PROFILE_RULES = BIO_RULES | NAME_RULES
_RULES = POST_RULES | _PROFILE_RULES | WISH_RULES


def stated_age(matches: Iterable[Match], today: date | None, profile: Sequence[Line] = ()) -> StatedAge | None:
    """The age that a text's phrases agree on, or None. Without `today`, birth years are not read.

    `profile` is a bio or a name in every book's words: a bare number has no language, so any book may rule it out.
    """
    found: dict[tuple[bool, StatedAge], StatedAge] = {}
    profile_holds = Memo(lambda name: any(line.holds(name) for line in profile))
    for match in matches:
        rule = _RULES[match.name]
        said = _reading(match, rule, today)
        if not said or (rule.weak, said) in found:
            continue
        if match.name in _PROFILE_RULES:
            is_undone = any(profile_holds[name] for name in rule.unless) or (
                said.min < _ADULT and profile_holds["grown_up"]
            )
        else:
            is_undone = _is_undone(match, rule, said)
        if not is_undone:
            found[rule.weak, said] = _with_wording(said, match)
    if not found:
        return None
    ranks = {key: (key[0], get_args(Kind).index(key[1].kind)) for key in found}
    return _agreed([found[key] for key, rank in ranks.items() if rank == min(ranks.values())])


def birth_year_ages(year: int, today: date) -> tuple[int, int]:
    """The two ages possible today for a year of two or four digits."""
    age = today.year - year if year > 99 else (today.year - year) % 100
    return age - 1, age


def numbers_in(match: Match) -> list[int]:
    """Those in a phrase's value, ordinals too."""
    digits = (word.removesuffix("º") for word in match.line.words[slice(*match.value)])
    return [int(word) for word in digits if word.isdecimal()]


def _reading(match: Match, rule: Rule, today: date | None) -> StatedAge | None:
    down, up = rule.shift
    rows = [(country, low + down, high + up) for country, low, high in _ages(match, rule, today)]
    rows = [(country, max(low, AGES.start), high) for country, low, high in rows if high in AGES]
    if not rows:
        return None
    by_country = tuple(row for row in rows if row[0] != EVERYWHERE)
    return StatedAge(rule.kind, min(row[1] for row in rows), max(row[2] for row in rows), by_country)


def _ages(match: Match, rule: Rule, today: date | None) -> AgesByCountry:
    line, numbers = match.line, numbers_in(match)
    number = numbers[0] if numbers else 0
    if rule.kind == "school_year":
        return school_ages(line, match.value[0], number)
    if rule.kind == "birth_year":
        return ((EVERYWHERE, *birth_year_ages(number, today)),) if today else ()
    if rule.value == "sum":
        number = _sum(match, *numbers)
    elif rule.value == "difference":
        number = max(numbers) - min(numbers)
    elif rule.value == "total":
        number = sum(numbers)
    elif _is_reversed(match):
        number = int(f"{number:02}"[::-1])
    return ((EVERYWHERE, number, number),)


def _sum(match: Match, first: int, second: int = 2, third: int = 0) -> int:
    """The result of "13 - 1", "half of 24" or "1 2", or 0 if it is no age that somebody would hide."""
    results = {"plus": first + second + third, "minus": first - second, "times": first * second}
    results["divided"] = first // second if second and first % second == 0 else 0
    result = next((each for name, each in results.items() if match.line.holds(name, *match.value)), 10 * first + second)
    return result if result in _HIDDEN_AGES else 0


def _is_reversed(match: Match) -> bool:
    line = match.line
    return line.starts_at("reversed_after", match.value[1]) or any(
        line.ends_at("reversed_before", place, 4) for place in (match.start, match.value[0])
    )


def _is_undone(match: Match, rule: Rule, said: StatedAge) -> bool:
    line, is_child = match.line, said.max < _CHILD
    prefixes = [f"{match.name}_"]
    if match.name in POST_RULES:
        prefixes += ["", "child_", f"child_{match.name}_"] if is_child else [""]
    reach = _CLOSE if rule.kind == "age" and not is_child else NEAR
    if any(line.holds(name, max(0, match.start - reach), match.stop + reach) for name in rule.unless):
        return True
    return any(
        line.starts_at(f"{prefix}undone_after", match.stop)
        or line.ends_at(f"{prefix}undone_before", match.start, NEAR)
        or line.holds(f"{prefix}undone_near", max(0, match.start - 2 * NEAR), match.stop + 2 * NEAR)
        for prefix in prefixes
    )


def _with_wording(said: StatedAge, match: Match) -> StatedAge:
    """Adds what is known of the sentence around the phrase."""
    words = match.line.words
    before = _words_until_stop(reversed(words[max(0, match.start - NEAR) : match.start]))
    after = _words_until_stop(words[match.stop : match.stop + NEAR])
    sentence = [*reversed(before), *(word for word in words[match.start : match.stop] if not is_sign(word)), *after]
    return replace(said, wording=zlib.crc32(" ".join(sentence).encode()), bare=not before and not after)


def _words_until_stop(words: Iterable[str]) -> list[str]:
    return [word for word in takewhile(lambda word: word not in (".", "?"), words) if not is_sign(word)]


def _agreed(found: Sequence[StatedAge]) -> StatedAge | None:
    """What readings of one kind have in common. Two that are a year apart give both: "I'm 25, well, I'm 26 in May"."""
    if len(found) == 1:
        return found[0]
    low, high = max(each.min for each in found), min(each.max for each in found)
    if low > high + 1:
        return None
    narrowest = min(found, key=lambda each: each.max - each.min)
    if (narrowest.min, narrowest.max) == (low, high):
        return narrowest
    return replace(narrowest, min=min(low, high), max=max(low, high), by_country=())
