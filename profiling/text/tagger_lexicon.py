"""What the treebanks say of a word on its own: its tags and its lemmas. Nothing here needs a sentence."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

from simplemma.strategies.dictionaries import DEFAULT_DICTIONARY_FACTORY

from agewatch.profiling.text.lexicons import rows

# Universal Dependencies' universal part-of-speech tags.
TAGS = (
    *("ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM"),
    *("PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X"),
)
_RARE = 3  # words seen this often at most stand for the unknown ones
_LONGEST_ENDING = 4
_ENDING_SUPPORT = 3  # distinct words


class Entry(NamedTuple):
    """A lower-case word was seen `times` times with `tag`, most often as a form of `lemma`."""

    word: str
    tag: str
    times: int
    lemma: str


class Lexicon:
    """`tags` counts each word's tags, and `lemmas` maps a word and a tag to the lemma."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.tags: dict[str, dict[str, int]] = {}
        self.lemmas: dict[tuple[str, str], str] = {}
        for word, tag, times, root in entries:
            self.tags.setdefault(word, {})[tag] = times
            self.lemmas[word, tag] = root


@cache
def lexicon(lang: str) -> Lexicon:
    """The shipped lexicon of a language."""
    table = rows(f"{lang}/tagger.tsv")
    return Lexicon(Entry(word, tag, int(times), root or word) for word, tag, times, root in table)


def dictionary(lang: str) -> Mapping[str, str]:
    """simplemma's list of forms and their lemmas, which knows far more words than the treebanks."""
    return DEFAULT_DICTIONARY_FACTORY.get_dictionary(lang)


@cache
def _likeliest(lang: str) -> tuple[dict[str, str], dict[str, str]]:
    words = {}
    endings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for word, tags in lexicon(lang).tags.items():
        words[word] = tag = max(tags, key=tags.__getitem__)
        if tags[tag] <= _RARE and tag != "PROPN" and word.isalpha():
            for length in range(1, min(_LONGEST_ENDING + 1, len(word))):
                endings[word[-length:]][tag] += 1
    return words, {end: tags.most_common(1)[0][0] for end, tags in endings.items() if tags.total() >= _ENDING_SUPPORT}


def likeliest_tag(word: str, lang: str) -> str:
    """A word's commonest tag, or a guess from its form: a few dictionary look-ups, with no context.

    >>> likeliest_tag("Tengo", "es"), likeliest_tag("blorpingly", "en")
    ('VERB', 'ADV')
    """
    words, endings = _likeliest(lang)
    lower = word.lower()
    if known := words.get(lower):
        return known
    if word[:1].isdigit():
        return "NUM"
    if not word[:1].isalpha():
        return "PUNCT"
    if word.istitle():
        return "PROPN"
    for length in range(_LONGEST_ENDING, 0, -1):
        if guess := endings.get(lower[-length:]):
            return guess
    return "NOUN"


def lemma(word: str, tag: str, lang: str) -> str:
    """The word's dictionary form in lower case, given its tag.

    >>> lemma("saw", "VERB", "en"), lemma("tuvimos", "VERB", "es")
    ('see', 'tener')
    """
    lower = word.lower()
    if known := lexicon(lang).lemmas.get((lower, tag)):
        return known
    if tag in ("ADJ", "AUX", "NOUN", "VERB") and lower.isalpha():
        return dictionary(lang).get(lower, lower).lower()
    return lower
