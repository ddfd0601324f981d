from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agewatch.profiling.text.lexicons import LANGUAGES
from agewatch.profiling.text.phrases import phrasebook
from agewatch.profiling.text.stated_age import StatedAge
from agewatch.profiling.text.stated_age_gate import AGES
from benchmarks.stated_ages import SENTENCES, judged, read


@pytest.mark.parametrize(
    ("lang", "text", "expected"),
    [
        ("es", "tngo 12 añitos", ("age", 12, 12)),
        ("es", "tengo cuarenta y un años", ("age", 41, 41)),
        ("es", "voy a 1º de la eso", ("school_year", 12, 13)),
        ("es", "estoy en cuarto medio", ("school_year", 17, 18)),
        ("es", "casi tengo 13", ("age", 12, 12)),
        ("en", "I'm doing my A levels", ("school_year", 16, 18)),
        ("es", "mañana cumplo 14", ("birthday", 13, 13)),
        ("es", "nací en el '98", ("birth_year", 27, 28)),
        ("es", "hola gente, i'm 13 years old", ("age", 13, 13)),
        ("en", "im in 7th grade", ("school_year", 12, 13)),
        ("en", "I'm in year 7", ("school_year", 11, 12)),
        ("en", "I'm a junior in college", ("school_year", 20, 21)),
        ("en", "I'm twenty-one", ("age", 21, 21)),
        ("en", "I turn 14 today", ("birthday", 14, 14)),
        ("en", "I turn 14 this year", ("birthday", 13, 14)),
        ("en", "im almost 14", ("age", 13, 13)),
        ("en", "I was born in two thousand and nine", ("birth_year", 16, 17)),
        ("en", "𝐢𝐦 𝟏𝟐", ("age", 12, 12)),
        ("en", "im 12\ncats are great", ("age", 12, 12)),
        ("en", "I'm 35 and I'm in 7th grade", ("age", 35, 35)),
        ("en", "I'm 12, jk, I'm 25", ("age", 25, 25)),
    ],
)
def test_a_statement_gives_its_kind_and_ages(lang, text, expected):
    assert read(text, lang) == StatedAge(*expected)


def test_a_post_that_contradicts_itself_says_nothing():
    assert read("I'm 12. I'm 40.", "en") is None


def test_a_birth_year_needs_the_date():
    assert read("nací en 2013", "es", None) is None
    assert read("nací en 2013", "es", date(2031, 1, 1)) == StatedAge("birth_year", 17, 18)


@pytest.mark.parametrize(
    ("text", "age"),
    [
        ("12 | madrid", 12), ("14yo", 14), ("she/her • 13 • artist", 13), ("Lucía, 12 años", 12),
        ("13 y/o gamer", 13), ("✨12✨", 12), ("ana\n11\nroblox", 11), ("15f", 15), ("34 | mom of two", 34),
        ("1º ESO 📚", 12), ("7th grade | soccer", 12), ("Leo - 12 - UK", 12), ("41 años, madre de dos", 41),
        ("age 12", 12), ("born 2013", 12),
    ],
)  # fmt: skip
def test_a_profile_needs_no_verb(text, age):
    assert {read(text, lang, bio=True).min for lang in LANGUAGES} == {age}


@pytest.mark.parametrize(
    "text",
    [
        "mamá de Leo (12)", "12 años de experiencia", "mom of 3: 12, 9, 7", "#10 | Real Madrid", "18+", "open 9-17",
        "12/05 ❤️", "10 years sober", "profe de 1º ESO", "7th grade teacher", "since 2012", "Psalm 23", "top 10",
        "dad to a 12 year old", "24/7 online",
    ],
)  # fmt: skip
def test_other_numbers_in_a_profile_are_not_ages(text):
    assert [read(text, lang, bio=True) for lang in LANGUAGES] == [None, None]


def test_a_bare_number_in_a_post_is_not_an_age():
    assert read("12 | madrid", "es") is None


def test_labelled_sentences_are_seldom_misread_or_missed():
    outcomes = [outcome for path in SENTENCES.glob("*.tsv") for outcome in judged(path)]
    right = sum(outcome == "right" for outcome, _ in outcomes)
    misread = [text for outcome, text in outcomes if outcome in ("wrong", "invented")]
    missed = [text for outcome, text in outcomes if outcome == "missed"]
    assert len(misread) < 0.005 * right, misread
    assert len(missed) < 0.025 * right, missed


@pytest.mark.parametrize("piece", ["im 12 ", "'a ", '" ', ". , ", "1.", "a-", "twenty ", "> \n", "nací en "])
def test_a_very_long_text_is_read_to_its_end(piece):
    # At this length, work that grew with the square of the text would take minutes.
    assert read(piece * 8000 + "\n. I am 12 years old", "en") == StatedAge("age", 12, 12)


WORDS = sorted({word for lang in LANGUAGES for word in phrasebook(lang).vocabulary})
LEADS = [
    "i am",
    "i am in",
    "i am a",
    "tengo",
    "estoy en",
    "nací en",
    "i was born in",
    "cumplo",
    "12",
    "7º",
    "2013",
    "0",
    "99",
    "\n",
    '"',
]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    st.lists(st.sampled_from(LEADS) | st.sampled_from(WORDS) | st.text(max_size=3)),
    st.sampled_from(LANGUAGES),
    st.booleans(),
)
def test_any_text_gives_a_plausible_age_or_none(words, lang, bio):
    found = read(" ".join(words), lang, bio=bio)
    assert found is None or AGES.start <= found.min <= found.max < AGES.stop
