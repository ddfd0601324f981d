from collections import Counter
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agewatch.profiling.features import bags, chunks, rows
from agewatch.profiling.features.reader import Reader
from agewatch.profiling.features.remarks import CloseReader
from agewatch.profiling.features.runs import MAX_AUTHOR_BYTES
from agewatch.profiling.features.terms import PAIRS, RESERVED, SHAPES, TYPED, WORDS, term
from agewatch.profiling.text.language import detect
from agewatch.profiling.text.normaliser import Normaliser
from agewatch.profiling.text.quotes import own_words
from agewatch.profiling.text.stated_age import StatedAge, stated_age
from agewatch.profiling.text.tokens import tokenize

NOW = datetime(2026, 6, 1, tzinfo=UTC).timestamp()
PIECES = "hola que q xq tkm años tengo 12 im I'm the u lol Sooo :) xD 😀 ! ?! ... , @ana #tag http://a.b/c &amp; >"
pieces = st.sampled_from([*PIECES.split(), " ", " ", " ", "\n", "\v", "\xa0", "\0", "\ud83d", "ÿ"])
posts = st.lists(pieces | st.text(max_size=4), max_size=12).map("".join)
tags = st.sampled_from(["es", "en-GB", "fr", None])


@pytest.fixture(scope="module")
def reader():
    return Reader()


def occurrences(bag, among):
    return {entry >> 12: (entry & 4095) / 16 for entry in np.frombuffer(bag, "<u4").tolist() if entry >> 12 in among}


def bag_of(reader, text, lang="en"):
    return reader.read([text], [lang]).bags[0]


def test_a_bag_holds_standard_words_their_pairs_spellings_and_shapes(reader):
    bag = bag_of(reader, "Bien xq bien", "es")
    assert occurrences(bag, WORDS) == {term("bien"): 2, term("porque"): 1}
    assert occurrences(bag, TYPED) == {term("Bien", TYPED): 1, term("xq", TYPED): 1}
    assert occurrences(bag, SHAPES) == {term(shape, SHAPES): 1 for shape in ("Xxxx", "xx", "xxx")}
    assert occurrences(bag, PAIRS) == occurrences(bag_of(reader, "bien porque bien", "es"), PAIRS)
    assert occurrences(bag, PAIRS) != occurrences(bag_of(reader, "porque bien bien", "es"), PAIRS)
    assert (bags.posts(bag), bags.words(bag), bags.language(bag)) == (1, 3, "es")


def test_style_is_counted(reader):
    style = dict(zip(bags.STYLE, bags.style([bag_of(reader, "I LOVE running, sooooo much!!! hahaha")])[0], strict=True))
    assert (style["words_per_post"], style["starts_with_capital"], style["ends_with_stop"]) == (6, 1, 0)
    for name in ("first_person", "upper_case", "gerund", "comma", "lengthened", "repeated_marks", "laughter"):
        assert style[name] >= 1 / 8, name
    assert style["emoji"] == style["question"] == 0


def test_english_slang_and_stretched_words_are_respelt(reader):
    typed, meant = bag_of(reader, "u verrryyy prolly"), bag_of(reader, "you very probably")
    assert occurrences(typed, WORDS) == occurrences(meant, WORDS)


@given(posts)
def test_spanish_words_are_those_of_the_tokenizer_and_normaliser(reader, text):
    wanted, lang = Counter(), "es"
    for token in tokenize(own_words(text)):
        address = {"url": "<url>", "email": "<url>", "handle": "<handle>"}.get(token.kind)
        words = (address or Normaliser().word(token, lang)).split()[: rows.MAX_WORDS]
        wanted.update(map(term, words or [token.text.lower()]))
    assert occurrences(bag_of(reader, text, lang), WORDS) == wanted


@given(st.lists(st.tuples(posts, tags), min_size=1, max_size=6))
def test_a_result_depends_on_neither_the_batch_nor_the_cache(reader, batch):
    together, fresh = reader.read(*zip(*batch, strict=True)), Reader()
    for at, (text, tag) in reversed(list(enumerate(batch))):
        alone = fresh.read([text], [tag])
        assert alone.langs[0] == together.langs[at]
        assert (alone.bags[0], alone.fingerprints[0]) == (together.bags[at], together.fingerprints[at])
        assert alone.remarks.get(0) == together.remarks.get(at)
        assert tag or alone.langs[0] == detect(own_words(text))


def test_full_caches_start_again_with_the_same_results(reader, monkeypatch):
    texts = [f"the {n}, and ({n + 7}) {n % 50}!" for n in range(3000)]
    wanted = reader.read(texts, ["en"] * len(texts)).bags
    for limit in ("MAX_CHUNKS", "MAX_TOKENS"):
        with monkeypatch.context() as patch:
            patch.setattr(chunks, limit, 1 << 10)
            small = Reader()
            found = [bag for at in range(0, 3000, 20) for bag in small.read(texts[at : at + 20], ["en"] * 20).bags]
        assert found == wanted


def test_an_interruption_leaves_no_half_filled_cache(reader, monkeypatch):
    stopped = Reader()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(rows, "shapes", lambda *_: 1 / 0)
        bag_of(stopped, "good morning")
    assert bag_of(stopped, "good morning") == bag_of(reader, "good morning")


def test_repeats_share_a_fingerprint(reader):
    texts = ["@ana Good morning, all", "good  MORNING ,all @bob", "morning good, all", "good morning, Al"]
    first, *others = reader.read(texts, ["en"] * 4).fingerprints
    assert [other == first for other in others] == [True, False, False]


def test_handles_and_links_leave_no_trace(reader):
    assert bag_of(reader, "hi @ana http://a.com/x") == bag_of(reader, "hi @Roberto_9 https://b.org/y")


def test_other_languages_and_other_peoples_words_give_no_evidence(reader):
    found = reader.read(["I'm 12", "Привет, как дела", "RT @ana: I'm 12", " "], ["fr", None, "en", "en"])
    assert found.langs == ["other", "other", "en", "en"]
    assert (found.bags, found.remarks) == ([b""] * 4, {})


def test_a_post_without_words_does_not_decide_an_authors_language(reader):
    found = reader.read(["😀", "!!!", "what are you doing"], [None] * 3)
    assert bags.language(bags.merge(b"", found.bags)) == "en"


def test_remarks(reader):
    texts = ["nice day", "tengo 12 años", "i was born in 2014", "this is our secret, don't tell your parents"]
    langs = ["en", "es", "en", "en"]
    remarks = reader.read(texts, langs, [NOW] * 4).remarks
    assert remarks.keys() == {1, 2, 3}
    assert (remarks[1].stated, remarks[2].stated) == (StatedAge("age", 12, 12), StatedAge("birth_year", 11, 12))
    assert remarks[3].cues == ("secrecy",)
    assert reader.read(texts, langs, [NOW] * 4, addressed=[None] * 4).remarks.keys() == {1, 2}
    assert 2 not in reader.read(texts, langs).remarks
    assert reader.bio("12 | madrid", NOW) == StatedAge("age", 12, 12)


SAID = 'tengo tngo tnego voy a en 1º de la ESO doce 12 13 años añítos AÑOS cumplo hoy mi hija no , . " im am'


@given(st.lists(st.sampled_from(SAID.split()), max_size=4), st.sampled_from(["12", "doce AÑOS", "a 1º de la ESO"]))
def test_the_gate_hides_no_statement(reader, words, end):
    text = " ".join([*words, "voy" if "ESO" in end else "téngo", end])
    tokens = tokenize(text)
    wanted = stated_age(tokens, [Normaliser().word(token, "es") for token in tokens], "es", None, text=text)
    remark = reader.read([text], ["es"]).remarks.get(0)
    assert (remark and remark.stated) == wanted


@pytest.mark.parametrize("before", range(400, 420, 3))
def test_an_age_is_found_anywhere_in_a_long_post_unless_quoted(reader, before):
    start, end = "word " * before, " and so on" * 100
    texts = [f"{start}. I am 12 years old.{end}", f'She said "{start}. I am 12 years old.{end}"']
    assert reader.read(texts, ["en", "en"]).remarks.keys() == {0}


def test_a_huge_post_has_a_bounded_bag_and_both_its_ends_are_read(reader):
    found = reader.read([" ".join(map(str, range(1000, 160_000))) + ". I am 12 years old"], ["en"])
    assert len(found.bags[0]) <= 4 * (bags.MAX_TERMS + RESERVED)
    assert found.remarks[0].stated.max == 12


def test_an_authors_bag_is_that_of_their_distinct_posts(reader):
    texts = ["I am 12 years old", "hola, ¿qué tal estás?", "i am 12 years OLD", "see you at school"]
    found = reader.authors([[], texts, ["bye"]], ["en", None, "en"])
    distinct = reader.read([texts[0], texts[1], texts[3]], [None] * 3).bags
    assert found.bags == [b"", bags.merge(b"", distinct), bag_of(reader, "bye")]
    assert found.stated == {1: [StatedAge("age", 12, 12)]}


def test_a_prolific_author_is_read_from_their_last_posts(reader):
    texts = [f"post {n % 200} of day {n // 200}" for n in range(MAX_AUTHOR_BYTES // 10)]
    long, short = reader.authors([["zebra", *texts], texts], ["en", "en"]).bags
    assert long == short
    assert bags.posts(long) > 10_000


def test_pairs_hash_as_in_plain_arithmetic(reader):
    """Stored bags and models must mean the same whatever a compiler makes of the loops."""
    words = [str(number) for number in range(1000, 1200)]
    chain = [1, *map(term, words), 1]
    mixed = [((a << 20 | b) * 0x2545F4914F6CDD1D) % 2**64 >> 32 for a, b in pairwise(chain)]
    assert occurrences(bag_of(reader, " ".join(words)), PAIRS) == Counter(PAIRS[m * len(PAIRS) >> 32] for m in mixed)


def test_only_a_post_that_passes_the_sieve_is_read_closely(reader, monkeypatch):
    read = []
    monkeypatch.setattr(CloseReader, "stated", lambda _, text, *rest: read.append(text))
    texts = ["as,12," * 5000, "we walked as many as 12 miles", "I am 13. " * 500]
    reader.read(texts, ["en"] * 3)
    assert read == texts[2:]
