from importlib.resources import files

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agewatch.profiling.text.language import LANGUAGES
from agewatch.profiling.text.tagger import tagger
from agewatch.profiling.text.tagger_lexicon import TAGS, lemma, likeliest_tag
from agewatch.profiling.text.tagger_training import SOURCES, Word, read_treebank, train


@pytest.mark.parametrize(("lang", "name"), [("en", "en-ewt-test"), ("es", "es-gsd-test")])
def test_accuracy_on_treebanks_that_it_was_not_trained_on(shared_data, lang, name):
    gold = read_treebank(shared_data / "ud" / f"{name}.conllu.gz")
    tagged = tagger(lang).tag([[word.text for word in sentence] for sentence in gold])
    assert name not in SOURCES[lang].treebanks
    assert np.mean(np.concatenate(tagged) == [word.tag for sentence in gold for word in sentence]) >= 0.95


@pytest.mark.parametrize(
    ("lang", "sentence", "tags"),
    [
        ("en", "I book a book", "PRON VERB DET NOUN"),
        ("en", "The zorples were glimming softly", "DET NOUN AUX VERB ADV"),
        ("es", "Ella la compró en la tienda del barrio .", "PRON PRON VERB ADP DET NOUN ADP NOUN PUNCT"),
    ],
)
def test_context_and_form_decide_the_tag(lang, sentence, tags):
    assert tagger(lang).tag([sentence.split()]) == [tags.split()]


@given(st.lists(st.lists(st.text(st.characters(), max_size=60), max_size=6), max_size=3), st.sampled_from(LANGUAGES))
def test_any_words_get_a_tag_each_whatever_the_batch(sentences, lang):
    tagged = tagger(lang).tag(sentences)
    assert tagged == [tagger(lang).tag([words])[0] for words in sentences]
    for words, tags in zip(sentences, tagged, strict=True):
        for word, tag in zip(words, tags, strict=True):
            assert {tag, likeliest_tag(word, lang)} <= set(TAGS)
            assert bool(lemma(word, tag, lang)) == bool(word)


@pytest.mark.parametrize(
    ("lang", "word", "tag", "root"),
    [("en", "saw", "VERB", "see"), ("en", "Mice", "NOUN", "mouse"), ("es", "merendábamos", "VERB", "merendar")],
)
def test_lemmas(lang, word, tag, root):
    assert lemma(word, tag, lang) == root


def test_likeliest_tag_knows_words_and_guesses_the_rest():
    words = ["The", "blorpingly", "Zorblat", "12345678", "§§"]
    assert [likeliest_tag(word, "en") for word in words] == ["DET", "ADV", "PROPN", "NUM", "PUNCT"]


def test_training_learns_from_context():
    sentences = [
        [Word(first, first, first_tag), Word(word, word, tag)]
        for word in ("walk", "run", "play", "dance", "cook") * 2
        for first, first_tag, tag in (("the", "DET", "NOUN"), ("we", "PRON", "VERB"))
    ]
    trained = train(sentences, [1.0] * len(sentences), "en")
    assert trained.tag([["we", "jump"], ["the", "jump"]]) == [["PRON", "VERB"], ["DET", "NOUN"]]


@pytest.mark.parametrize("lang", LANGUAGES)
def test_shipped_files_state_their_licence(lang):
    folder = files("agewatch.resources") / lang
    with (folder / "tagger.npz").open("rb") as file, np.load(file) as stored:
        assert "CC BY-SA" in str(stored["licence"])
    assert "CC BY-SA" in (folder / "tagger.tsv").read_text("utf-8").partition("\n")[0]
