"""The gate and the sieve spare work, and must hide nothing that a close reading would find."""

import random
from datetime import UTC, datetime, time

import pytest

from agewatch.profiling.features.reader import Reader
from agewatch.profiling.text.cues import CUES
from agewatch.profiling.text.lexicons import LANGUAGES
from agewatch.profiling.text.phrase_sieve import Sieve
from agewatch.profiling.text.phrases import phrasebook
from agewatch.profiling.text.stated_age_gate import marks, marks_of
from benchmarks.stated_ages import SENTENCES, SENTENCES_DATE, read
from tests.stated.test_cues import ASKING

FILLERS = {"*": "thing", "#": "12", "#º": "7º", "####": "2013", "$": ""}
PADDING = "the weather was rather strange across northern valleys that evening"
NOON = datetime.combine(SENTENCES_DATE, time(12), UTC).timestamp()


def phrase(book, choice, rng):
    """One way through a pattern. It may not match, since what is looked ahead at is not heeded."""
    words = []
    for part in rng.choice(choice):
        if isinstance(part, str):
            words += FILLERS.get(part, part.replace("*", "go")).split()
        elif part.opener in ("<", "(", "{", "["):
            for _ in range(rng.randint(0, part.most) if part.opener == "[" else 1):
                words += phrase(book, book.named(part.name) if part.name else part.choice, rng)
    return words


@pytest.mark.parametrize("lang", LANGUAGES)
def test_the_sieve_stops_no_match_and_most_other_lines(lang):
    book, rng = phrasebook(lang), random.Random(0)
    names = (*book.tables["statements"], *CUES)
    sieve, matches, spared = Sieve(book, names), 0, 0
    for name in names * 100:
        words = [*phrase(book, book.named(name), rng), rng.choice([".", ",", "thing", "years old ."])]
        line = f" . {' '.join(words)} . "
        possible = sieve.possible(line)
        if found := book.pattern(f"<{name}>").search(line):
            assert name in possible, line
            first = line.count(" ", 0, found.start())
            middle, every = rng.randrange(first, first + found[0].count(" ") - 1), line.split()
            steps = [sieve.outside] * 2 + [sieve.step([word]) for word in every[1:-1]] + [sieve.outside] * 4
            assert middle == 0 or sieve.may_span(steps[middle - 1 : middle + 4], 2, broken=False), line
            matches += 1
        spared += len(names) - len(possible)
    assert matches > 40 * len(names)
    assert spared > 80 * len(names) ** 2


def test_a_place_that_holds_no_phrase_is_stopped():
    sieve = Sieve(phrasebook("en"), ("years_old", "turned"))

    def passes(words, broken=False):
        return sieve.may_span([sieve.step([word]) for word in words.split()], 4, broken=broken)

    assert passes("river and i am 12 years old and tired")
    assert not passes("walked as many as 12 miles along the river")
    assert not passes("we went home late 12 today was my day")
    assert passes("we went home late 12 today was my day", broken=True)


@pytest.mark.parametrize("form", ["{}", f"{PADDING}. {{}}. {PADDING}", f"{PADDING}\n{{}}\n{PADDING}", "!! :) ... {}"])
def test_the_reader_finds_what_a_close_reading_does(form):
    rows = [row.split("\t") for path in SENTENCES.iterdir() for row in path.read_text("utf8").splitlines()[1:]]
    langs, texts = [row[0] for row in rows], [form.format(row[2]) for row in rows]
    remarks = Reader().read(texts, langs, [NOON] * len(rows)).remarks
    found = {texts[at]: remark.stated for at, remark in remarks.items() if remark.stated}
    assert found == {text: said for text, lang in zip(texts, langs, strict=True) if (said := read(text, lang))}
    assert len(found) > 900


def test_the_reader_finds_each_cue_in_the_middle_of_a_message():
    rows = [(cue, *each.split(" ", 1)) for cue, messages in ASKING.items() for each in messages]
    texts = [f"{PADDING}. {text}. {PADDING}" for _, _, text in rows]
    remarks = Reader().read(texts, [lang for _, lang, _ in rows]).remarks
    assert [text for at, (cue, _, text) in enumerate(rows) if at not in remarks or cue not in remarks[at].cues] == []


def test_a_misspelt_word_in_a_statement_is_still_respelt():
    assert Reader().read([f"{PADDING}. i am 12 years oldd"], ["en"]).remarks[0].stated.max == 12


def test_tokens_are_marked_together_as_they_are_alone():
    numbers = ["12", "9:21", "31941", "12yo", "12kb", "1º", "3rd", "1.er", "2013", "04", "b0ss", "M40"]
    typed = [*numbers, "Años", "año's", "I'm", "/", "./", "...", "'", "&", "teacher's", "qwerty"]
    lowers = [text.lower() for text in typed]
    assert marks_of(typed, lowers) == list(map(marks, typed, lowers))
    assert sum(map(bool, marks_of(typed, lowers))) > 10
