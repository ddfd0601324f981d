from zlib import crc32

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agewatch.profiling.features.column import Column
from agewatch.profiling.features.table import END, CacheFull, Table
from agewatch.profiling.features.terms import digests

# Few letters, so that strings differ in one byte or only in length, on both sides of the hash's 8 and 16 bytes.
STRINGS = st.lists(st.sampled_from([b"a", b"\0", b"a" * 7, b"\x80"]), min_size=1, max_size=8).map(b"".join)


@given(st.lists(st.lists(STRINGS, max_size=8), min_size=1, max_size=8))
def test_strings_are_numbered_in_the_order_in_which_they_first_come(groups):
    table, numbers = Table(64), {}
    for group in groups:
        found, known = table.number(b"\t ".join(group) + END), len(numbers)
        assert found.numbers.tolist() == [numbers.setdefault(string, len(numbers)) for string in group]
        assert found.new.tobytes().split() == list(numbers)[known:]
        assert found.ends.tolist() == [len(group)]


def test_a_look_up_adds_nothing():
    table = Table(2)
    table.number(b"one two ")
    assert table.number(b"three two ", grow=False).numbers.tolist() == [2**32 - 1, 1]
    assert table.size == 2


def test_a_full_table_says_so():
    with pytest.raises(CacheFull):
        Table(2).number(b"one two three ")


@given(st.lists(st.text(st.characters(exclude_characters=" ")), max_size=8))
def test_a_digest_is_the_crc_32(texts):
    assert digests(Column.of(texts)).tolist() == [crc32(text.encode("utf-8", "surrogatepass")) for text in texts]
