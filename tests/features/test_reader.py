from collections import Counter
from datetime import UTC, datetime
from zlib import crc32

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agewatch.profiling.features import bags, rows, runs, vocabulary
from agewatch.profiling.features.reader import Reader
from agewatch.profiling.features.terms import PAIRS, RESERVED, SHAPES, TYPED, WORDS, digests
from agewatch.profiling.ragged import Ragged
from agewatch.profiling.text.column import Column
from agewatch.profiling.text.markup import own_text
from agewatch.profiling.text.normaliser import Normaliser
from agewatch.profiling.text.tokens import tokenize

NOW = datetime(2026, 6, 1, tzinfo=UTC).timestamp()
PIECES = """hola que q xq tkm años tengo 12 im I'm the u lol Sooo :) xD 😀 ! ?! ... , @ana #tag http://a.b/c
    &amp; > <b> ** :sob: 猫 да"""
pieces = st.sampled_from([*PIECES.split(), " ", " ", " ", "\n", "\v", "\xa0", "\0", "\ud83d", "ÿ"])
posts = st.lists(pieces | st.text(max_size=4), max_size=12).map("".join)
tags = st.sampled_from(["es", "en-GB", "fr", "pt", ["und", "fi"], None])


@pytest.fixture(scope="module")
def reader():
    return Reader()


def occurrences(bag, among):
    return {entry >> 12: (entry & 4095) / 16 for entry in np.frombuffer(bag, "<u4").tolist() if entry >> 12 in among}


def term(text, among=WORDS):
    return crc32(text.encode("utf-8", "surrogatepass")) % len(among) + among.start


def bags_of(posts):
    return list(bags.collect(Ragged.of_sizes(posts.entries.copy(), np.diff(posts.ends, prepend=0))))


def bag_of(reader, text, lang="en"):
    return bags_of(reader.read([text], [lang]))[0]


def test_a_bag_holds_standard_words_their_pairs_spellings_and_shapes(reader):
    bag = bag_of(reader, "Bien xq bien", "es")
    assert occurrences(bag, WORDS) == {term("bien"): 2, term("porque"): 1}
    assert occurrences(bag, TYPED) == {term("Bien", TYPED): 1, term("xq", TYPED): 1}
    assert occurrences(bag, SHAPES) == {term(shape, SHAPES): 1 for shape in ("Xxxx", "xx", "xxx")}
    assert occurrences(bag, PAIRS) == occurrences(bag_of(reader, "bien porque bien", "es"), PAIRS)
    assert occurrences(bag, PAIRS) != occurrences(bag_of(reader, "porque bien bien", "es"), PAIRS)
    assert (bags.Counts([bag]).posts[0], bags.words(bag), bags.language(bag)) == (1, 3, "es")


def test_style_is_counted(reader):
    (row,) = bags.Counts([bag_of(reader, "I LOVE running, sooooo much!!! hahaha")]).style()
    style = dict(zip(bags.STYLE, row, strict=True))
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
    for token in tokenize(own_text(text)):
        address = {"url": "<url>", "email": "<url>", "handle": "<handle>"}.get(token.kind)
        words = (address or Normaliser().word(token, lang)).split()[: rows.MAX_WORDS]
        wanted.update(map(term, words or [token.text.lower()]))
    found = reader.read([text], [lang])
    assert found.languages[0] != lang or occurrences(bags_of(found)[0], WORDS) == wanted


@given(st.lists(st.tuples(posts, tags), min_size=1, max_size=6))
def test_a_result_depends_on_neither_the_batch_nor_the_cache(reader, batch):
    together, fresh = reader.read(*zip(*batch, strict=True)), Reader()
    for at, (text, tag) in reversed(list(enumerate(batch))):
        alone = fresh.read([text], [tag])
        assert alone.languages[0] == together.languages[at]
        assert (bags_of(alone)[0], alone.fingerprints[0]) == (bags_of(together)[at], together.fingerprints[at])
        assert alone.extractions.get(0) == together.extractions.get(at)


def test_small_runs_and_a_full_cache_give_the_same_results(reader, monkeypatch):
    texts = [f"the {n}, and ({n + 7}) {n % 50}!" if n % 100 else "i am 12 years old" for n in range(1500)]
    wanted = reader.read(texts, ["en"] * len(texts))
    monkeypatch.setattr(vocabulary, "CAPACITY", 1 << 10)
    monkeypatch.setattr(runs, "RUN_CHARACTERS", 1000)
    found = Reader().read(texts, ["en"] * len(texts))
    assert (bags_of(found), found.extractions, found.languages.tolist()) == (
        bags_of(wanted),
        wanted.extractions,
        wanted.languages.tolist(),
    )
    assert (found.fingerprints.tolist(), found.words.tolist()) == (wanted.fingerprints.tolist(), wanted.words.tolist())
    assert list(found.extractions) == list(range(0, 1500, 100))


def test_an_empty_batch(reader):
    assert (bags_of(reader.read([], [])), reader.authors([], []).bags) == ([], [])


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
    for handle in ("@ana@example.social", "@ana:example.org", "@ana.bsky.social"):
        assert bag_of(reader, f"hi {handle} bye") == bag_of(reader, "hi @ana bye")


def test_other_peoples_words_give_no_evidence(reader):
    found = reader.read(["RT @ana: I'm 12", "<blockquote>I'm 12</blockquote>", " "], ["en"] * 3)
    assert (bags_of(found), found.words.tolist(), found.extractions) == ([b""] * 3, [0] * 3, {})
    assert reader.bio("[quote]I'm 12[/quote]", NOW) is None


def test_markup_leaves_no_trace_in_a_bag(reader):
    marked = "<mx-reply>so old</mx-reply><p>this is **so** <i>cool</i> &amp; fun :sob: `x = 1`</p>"
    assert bag_of(reader, marked) == bag_of(reader, "this is so cool & fun 😭")


@pytest.mark.parametrize(
    ("text", "tag", "language"),
    [
        ("hola a todos, me gusta mucho bailar con mis amigas", "pt", "es"),
        ("hello everyone, I really like drawing", "no", "en"),
        ("eu não sei o que fazer hoje com você", "es", "pt"),
        ("no lol", "es", "es"),
        ("ok", "fi", "fi"),
        ("xli uymgo fvsar jsb", "qaa", "qaa"),
        ("je ne sais pas quoi faire", ["fr", "en"], "fr"),
        ("je ne sais pas quoi faire", None, "und"),
        ("Привіт, як справи", "uk", "uk"),
        ("Привет, как дела у тебя", "en", "ru"),
        ("今天天气很好", None, "zh"),
        ("今日は天気がいい", None, "ja"),
        ("😀 !", None, None),
    ],
)
def test_a_post_is_bagged_under_its_tag_unless_its_words_clearly_say_otherwise(reader, text, tag, language):
    found = reader.read([text], [tag])
    assert (found.languages[0] or None) == bags.language(bags_of(found)[0]) == language


def test_a_language_without_a_folder_is_bagged_as_typed(reader):
    assert occurrences(bag_of(reader, "Moi u moiii", "fi"), WORDS) == {term("moi"): 1, term("u"): 1, term("moiii"): 1}
    assert occurrences(bag_of(reader, "vc não", "pt"), WORDS) == {term("você"): 1, term("não"): 1}


def test_a_post_without_words_does_not_decide_an_authors_language(reader):
    found = reader.read(["😀", "!!!", "what are you doing"], [None] * 3)
    assert bags.language(bags.merge(b"", bags_of(found))) == "en"


def test_what_posts_say_outright(reader):
    texts = ["nice day", "tengo 12 años", "i was born in 2014", "this is our secret, don't tell your parents"]
    langs = ["en", "fr", "en", "en"]
    found = reader.read(texts, langs, [NOW] * 4, addressed=["ana"] * 4).extractions
    assert found.keys() == {1, 2, 3}
    assert [(found[at].stated.min, found[at].stated.max) for at in (1, 2)] == [(12, 12), (11, 12)]
    assert found[3].cues == ("secrecy",)
    assert reader.read(texts, langs, [NOW] * 4, addressed=[None] * 4).extractions.keys() == {1, 2}
    assert reader.read(texts, langs).extractions.keys() == {1}
    assert reader.bio("<p><b>12</b> | madrid</p>", NOW).max == 12


@pytest.mark.parametrize("before", ["", "hola!! ", "no sé... ", "jajaja 😂\n", "@ana, "])
@pytest.mark.parametrize(
    ("said", "ages"),
    [
        ("téngo 12", (12, 12)),
        ("tngo doce AÑOS", (12, 12)),
        ("tengo 𝟏𝟑 añitos", (13, 13)),
        ("voy a 1º de la ESO", (11, 13)),
    ],
)
def test_the_prefilter_hides_no_statement(reader, before, said, ages):
    stated = reader.read(["hola", before + said], ["es", "es"]).extractions[1].stated
    assert ages[0] <= stated.min <= stated.max <= ages[1]


@pytest.mark.parametrize(
    "text",
    [
        "my day\nim 12", "hi @ana\n  im 12\nbye", "im\u00a012 #fun", "im twеlve", "привет im 12", "I’m twelveeee",
        "so. " * 50 + "im literally only 12" + ". so" * 50, "at 10:30:15 ?!... im 12 !!.", "im 1️⃣2️⃣",
        "im12yearsold",
    ],
)  # fmt: skip
def test_the_prefilter_hides_no_statement_among_other_kinds_of_token(reader, text):
    assert reader.read([text], ["en"]).extractions[0].stated.max == 12


@pytest.mark.parametrize(
    ("text", "age"),
    [
        ("im twenty-one", 21),
        ("tengo treinta y dos años", 32),
        ("im basically 1️⃣7️⃣", 17),
        ("i was born in two thousand and nine", 17),
        ("today is my twenty first birthday", 21),
        ("today is my 13.er birthday", 13),
        ("thank you to everyone who came out last night for making my 13th birthday", 13),
    ],
)
def test_the_prefilter_hides_no_number_in_several_tokens_and_no_long_phrase(reader, text, age):
    assert reader.read([text], [None], [NOW]).extractions[0].stated.max == age


def test_an_age_is_found_anywhere_in_a_long_post_unless_quoted(reader):
    said = "word " * 400 + ". I am 12 years old." + " and so on" * 100
    texts = [said, f"[quote]{said}[/quote]"]
    assert reader.read(texts, ["en", "en"]).extractions.keys() == {0}


def test_a_huge_post_has_a_bounded_bag_and_both_its_ends_are_read(reader):
    found = reader.read([" ".join(map(str, range(1000, 160_000))) + " and so on. I am 12 years old"], ["en"])
    assert len(bags_of(found)[0]) <= 4 * (bags.MAX_TERMS + RESERVED)
    assert found.extractions[0].stated.max == 12


def test_an_authors_bag_is_that_of_their_distinct_posts(reader):
    texts = ["I am 12 years old", "hola, ¿qué tal estás?", "i am 12 years OLD", "see you at school"]
    found = reader.authors([[], texts, ["bye"]], ["en", None, "en"])
    distinct = bags_of(reader.read([texts[0], texts[1], texts[3]], [None] * 3))
    assert found.bags == [b"", bags.merge(b"", distinct), bag_of(reader, "bye")]
    assert {at: [each.max for each in said] for at, said in found.stated.items()} == {1: [12]}


def test_a_prolific_author_is_read_from_their_last_posts(reader):
    texts = [f"post {n % 200} of day {n // 200}" for n in range(runs.MAX_AUTHOR_CHARACTERS // 10)]
    long, short = reader.authors([["zebra", *texts], texts], ["en", "en"]).bags
    assert long == short
    assert bags.Counts([long]).posts[0] > 10_000


@pytest.mark.parametrize(
    ("text", "lang", "checksum", "fingerprint"),
    [
        ("I LOVE running, sooooo much!!! hahaha :) idk @ana www.example.org 😂 #fun", "en", 0xE0AA10C2, 0x9A77BA13),
        ("Holaaa wapa, xq no vienes? Tngo 12 añitos y tqm <3 ¡Qué guapísima!", "es", 0xA94CB366, 0x5A4E2DF),
    ],
)
def test_a_post_gives_the_bag_that_the_first_release_stored(reader, text, lang, checksum, fingerprint):
    """The expected values were recorded from that release. Stored bags and models depend on them."""
    found = reader.read([text], [lang])
    assert (crc32(bags_of(found)[0]), found.fingerprints[0]) == (checksum, fingerprint)


def test_pairs_have_the_terms_of_the_first_release(reader):
    assert list(occurrences(bag_of(reader, "good morning all"), PAIRS)) == [465311, 471209, 590651, 620126]


@given(st.lists(st.text(st.characters(exclude_characters=" ")), max_size=8))
def test_a_digest_is_the_crc_32(texts):
    assert digests(Column.of(texts)).tolist() == [crc32(text.encode("utf-8", "surrogatepass")) for text in texts]
