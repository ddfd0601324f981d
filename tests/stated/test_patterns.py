"""The pattern language, and every language's files."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agewatch.profiling.text.phrase_compiler import Compiler
from agewatch.profiling.text.phrase_grammar import parsed
from agewatch.profiling.text.phrase_lines import LineWriter, atoms
from agewatch.profiling.text.phrase_matcher import PatternSet
from agewatch.profiling.text.phrases import Phrasebook, phrasebooks

english = LineWriter(Phrasebook("en"), {})


def test_a_text_becomes_a_plain_line():
    line = english.line(atoms("""Hi!! I'm twenty-one :) and she said "I'm 12" on my 3rd day"""))
    assert " ".join(line.words) == '. hi . i am 21 , and she said " on my 3º day .'


@pytest.mark.parametrize(
    ("pattern", "matching", "other"),
    [
        ("i ( am | was ) #10-12", "i was 12", "i was 13"),
        ("my #º", "my 21st", "my 21"),
        ("in ####", "in 2014", "in 201"),
        ("i [ * ]12 am", "i " + "zzyx " * 12 + "am", "i " + "zzyx " * 13 + "am"),
        ("i * am", "i zzyx am", "i, am"),
        ("am *ing", "am zzyxing", "am zzyx"),
        ("am # &( now )", "am 12 now", "am 12 here"),
        ("am # !( <unit> )", "am 12 now", "am 12 miles"),
        ("^ . # . $", "12", "am 12"),
    ],
)
def test_a_pattern_matches_what_it_describes(pattern, matching, other):
    lines = [english.line(atoms(text)).symbols for text in (matching, other)]
    found = [english.book.pattern(pattern).is_in(line, 0, len(line)) for line in lines]
    assert found == [True, False]


def _bracketed(inner, brackets):
    def spelled(bracket, phrases):
        sources, regexes = zip(*phrases, strict=True)
        return bracket[0].format(" | ".join(sources)), bracket[1].format("|".join(regexes))

    return st.builds(spelled, st.sampled_from(brackets), st.lists(inner, min_size=1, max_size=3))


def _patterns(brackets):
    """Random phrases over the words "a", "i" and "y", each with a regular expression that means the same."""
    words = st.sampled_from([("a", "a"), ("i", "i"), ("y", "y"), ("*", ".")])

    def phrases(inner):
        parts = st.lists(words | _bracketed(inner, brackets), max_size=2)
        return st.tuples(words, parts).flatmap(lambda both: st.permutations([both[0], *both[1]])).map(_joined)

    return st.recursive(words, phrases, max_leaves=8)


def _joined(parts):
    return " ".join(source for source, _ in parts), "".join(regex for _, regex in parts)


GROUPS = [("( {} )", "(?:{})"), ("[ {} ]", "(?:{})?"), ("[ {} ]3", "(?:{}){{0,3}}")]
LOOK_AHEADS = [("&( {} )", "(?={})"), ("!( {} )", "(?!{})")]


@given(
    st.lists(st.tuples(_patterns(GROUPS), _patterns(GROUPS + LOOK_AHEADS)), min_size=1, max_size=3),
    st.lists(st.text("aiy", max_size=12), max_size=3),
)
def test_a_set_finds_the_places_that_regular_expressions_find(pairs, texts):
    book = english.book
    phrases = PatternSet(
        book.compiler.program([parsed(after) for _, (after, _) in pairs]),
        Compiler(book.named, book.matched, book.size, backward=True).program([parsed(each[0][0]) for each in pairs]),
    )
    symbols = np.array([book.symbols[word] for word in "".join(texts)], np.uint16)
    found = phrases.matches(symbols, np.cumsum(list(map(len, texts)), dtype=np.int64))
    assert found[:, [0, 2, 1]].tolist() == [
        [line, at, phrase]
        for line, text in enumerate(texts)
        for at in range(len(text))
        for phrase, ((_, before), (_, after)) in enumerate(pairs)
        if re.search(f"{before}$", text[:at]) and re.match(after, text[at:])
    ]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("i ( am", "is not closed"), ("i am )", "closes nothing"), ("<nonesuch>", "no pattern named nonesuch")],
)
def test_a_faulty_pattern_is_refused(pattern, message):
    with pytest.raises(ValueError, match=message):
        english.book.pattern(pattern)


@pytest.mark.parametrize("book", phrasebooks(), ids=lambda book: book.lang)
def test_every_pattern_compiles_and_only_parts_of_phrases_match_nothing(book):
    # Patterns compile on first use, so a faulty one would otherwise wait for the post that needs it.
    nothing = np.empty(0, np.uint16)
    assert {name for name in book.sources if book.pattern(f"<{name}>").end(nothing, 0) == 0} <= {"hearer", "of"}


@pytest.mark.parametrize("book", phrasebooks(), ids=lambda book: book.lang)
def test_no_pattern_waits_for_a_word_that_is_always_respelt(book):
    assert book.vocabulary.intersection(book.spellings) == set()
