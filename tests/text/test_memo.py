from agewatch.profiling.text.memo import Memo


def test_a_word_is_worked_out_once():
    asked = []
    memo = Memo(lambda word: asked.append(word) or word.upper())
    assert (memo["a"], memo["a"], asked) == ("A", "A", ["a"])


def test_neither_long_words_nor_many_make_it_grow():
    memo = Memo(len)
    assert (memo["a" * 1000], len(memo)) == (1000, 0)
    assert sum(memo[f"{number:06}"] for number in range(100_000)) == 600_000
    assert len(memo) < 40_000
