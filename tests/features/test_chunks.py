"""The cached cut must be the tokenizer's, though the tokenizer sees only skeletons."""

from itertools import count, islice, product

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from agewatch.profiling.features.chunks import Chunks
from agewatch.profiling.features.reader import Reader
from agewatch.profiling.features.runs import MAX_POST_CHARACTERS, SAFE_RUN
from agewatch.profiling.features.skeletons import MAX_SKELETONS
from agewatch.profiling.features.table import END
from agewatch.profiling.text.letters import revealed
from agewatch.profiling.text.lexicons import emoticons
from agewatch.profiling.text.tokens import KINDS, TOKEN, kind_of

PIECES = [
    *"aosxwDP1307.,:;!?'\"()/@#-_*<°ñſ’… \n\f\0\x1f\xa0\u0301\u200b\u200d\ufe0f\u20e3\ud800😀ｃ",
    *["com", "org", "uk", "www", "http", "HTTPS", "://", "out", "om", "zq", "47", "2026", "hello", "Madrid", "a" * 40],
    *["&amp;", "&#10;", "&#32;", "&#x0b;", "&nbsp;", "&ntilde;", "&gt;"],
]
CHUNKS = Chunks()  # shared, so that most skeletons are met again with other runs in them


def check(texts):
    cut = CHUNKS.cut(b"".join(text.encode("utf-8", "surrogatepass") + END for text in texts))
    spellings, kinds = CHUNKS.spelt(cut.tokens.astype(np.int64))
    found = [(spelling, KINDS[kind]) for spelling, kind in zip(spellings, kinds, strict=True)]
    for text, start, stop in zip(texts, [0, *cut.ends], cut.ends, strict=False):
        assert found[start:stop] == [(each[0], kind_of(each)) for each in TOKEN.finditer(revealed(text)[0])], text


@settings(max_examples=500)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), min_size=1, max_size=8))
def test_any_text_is_cut_as_by_the_tokenizer(texts):
    check(texts)


def test_every_emoticon_is_cut_so_among_words():
    around = ["", "ab", "12", "."]
    faces = [spelt for face in emoticons("en") for spelt in (face, face + face[-1] * 2, face.swapcase())]
    check([before + face + after for face, before, after in product(faces, around, around)])


def test_every_kind_of_address_is_cut_so():
    starts, names = (
        ["", "www.", "http://", "Ftp://", "ana@", "w/", "("],
        ["ab", "out", "x" * 62 + "yz", "x" * 61 + "yz"],
    )
    endings = ["", ".com", ".COM", ".comm", ".net.uk", ".edu.abc", ".gov,no", ".es", ".es/ab", ".info/a", ".infos/a"]
    check(["".join(parts) for parts in product(starts, names, endings)])


def test_posts_in_which_no_chunk_repeats_are_read_though_they_overfill_the_caches():
    signs = map(chr, count(0x40000))  # not assigned, so each is a token, a chunk and a skeleton of its own
    posts = [" ".join(islice(signs, MAX_POST_CHARACTERS // 2)) for _ in range(SAFE_RUN // MAX_POST_CHARACTERS + 6)]
    assert len(posts) * MAX_POST_CHARACTERS // 2 > MAX_SKELETONS
    assert all(Reader().read(posts, ["en"] * len(posts)).bags)
