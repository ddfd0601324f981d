import pytest
from hypothesis import given
from hypothesis import strategies as st

from agewatch.profiling.text.column import Column
from agewatch.profiling.text.table import Table, WordLists

# Few letters, so that strings differ in one character or only in length, on both sides of the hash's stride.
STRINGS = st.lists(st.sampled_from(["a", "\0", "a" * 7, "😀"]), min_size=1, max_size=8).map("".join)


def numbered(table, texts):
    column = Column.of(texts)
    return [each.tolist() for each in table.number(column.padded, column.strings())]


@given(st.lists(st.lists(STRINGS, max_size=8), min_size=1, max_size=8))
def test_strings_are_numbered_in_the_order_in_which_they_first_come(groups):
    table, numbers = Table(64), {}
    for group in groups:
        known, (found, new) = len(numbers), numbered(table, group)
        assert found == [numbers.setdefault(string, len(numbers)) for string in group]
        assert [group[at] for at in new] == list(numbers)[known:]


def test_a_look_up_adds_nothing():
    table = Table(2)
    numbered(table, ["one", "two"])
    assert table.find_all(Column.of(["three", "two"])).tolist() == [-1, 1]
    assert table.size == 2


def test_a_full_table_says_so():
    with pytest.raises(ValueError, match="room"):
        numbered(Table(2), ["one", "two", "three"])


def test_a_word_has_the_bits_of_every_list_that_it_is_on():
    lists, words = WordLists([("ing cat", 1), ("", 2), ("cat dog", 4)]), Column.of(["cat", "dog", "sing"])
    assert lists.bits(words).tolist() == [5, 4, 0]
    assert lists.bits(words, last=3).tolist() == [5, 4, 1]
    assert WordLists([]).bits(words).tolist() == [0, 0, 0]
