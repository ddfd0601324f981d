import pytest

from agewatch.profiling.text.quotes import own_words


@pytest.mark.parametrize(
    ("text", "own"),
    [
        ("> im 12\nno you are not", "no you are not"),
        ("yes\n  >> older\n&gt; quoted\nagreed", "yes\nagreed"),
        ("so true RT @ana: tengo 12", "so true "),
        ("RT @ana tengo 12", ""),
    ],
)
def test_passed_on_words_are_dropped(text, own):
    assert own_words(text) == own


@pytest.mark.parametrize("text", [">.< so shy", ">_> hmm", ">:( no", "cats > dogs", "start @ana", "nice art @ana"])
def test_faces_and_comparisons_are_kept(text):
    assert own_words(text) == text
