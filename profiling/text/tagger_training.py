"""Trains the shipped taggers: `python -m agewatch.profiling.text.tagger_training TREEBANKS resources`."""

import gzip
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from numpy.typing import NDArray

from agewatch.profiling.compiled import compiled
from agewatch.profiling.text.tagger import FORMAT, Tagger
from agewatch.profiling.text.tagger_features import TEMPLATES, Describer, feature_keys
from agewatch.profiling.text.tagger_lexicon import TAGS, Entry, Lexicon, dictionary

EPOCHS = 12
STEP = 0.15  # AdaGrad's
DROPOUT = 0.5  # of features, so that the weaker ones learn to stand in for an unknown word
FOLDS = 10
FAINT = 0.09  # a feature whose weights are all below this is not stored
OTHER_TREEBANK_WEIGHT = 0.3


@dataclass(frozen=True)
class Sources:
    """The first treebank sets the conventions. `relatives` are endings, written `drop>add`."""

    treebanks: tuple[str, ...]
    credit: str
    relatives: str


SOURCES = {
    "en": Sources(
        ("en-ewt-train",),
        "English EWT",
        ">s >ed >d >ing e>ing >ly >ness >est >st y>ies y>ied y>ily >ity ly>",
    ),
    "es": Sources(
        ("es-gsd-dev", "es-pud", "es-coser"),
        "Spanish GSD, PUD and COSER",
        ">s >es s> o>a a>o os>as as>os >mente o>amente r>ndo er>iendo ir>iendo >ísimo o>ísimo >idad o>idad",
    ),
}
_NOTICE = (
    "Derived from the Universal Dependencies treebanks {} (https://universaldependencies.org), the work of their"
    " annotators. Licensed under CC BY-SA 4.0 (https://creativecommons.org/licenses/by-sa/4.0/)."
)


class Word(NamedTuple):
    text: str
    lemma: str
    tag: str


Sentence = list[Word]


def read_treebank(path: Path, *, joined: bool = False) -> list[Sentence]:
    """A gzipped CoNLL-U file. With `joined`, `del` and `don't` stay whole and take the tag of their first part."""
    sentences = []
    for block in gzip.decompress(path.read_bytes()).decode().strip().split("\n\n"):
        sentence: Sentence = []
        whole, last_part = "", 0
        for number, text, lemma, tag, *_ in (line.split("\t") for line in block.split("\n") if line[0] != "#"):
            if joined and "-" in number:
                whole, last_part = text, int(number.split("-")[1])
            elif number.isdigit() and (whole or int(number) > last_part):
                sentence.append(Word(whole or text, text if lemma == "_" else lemma, tag))
                whole = ""
        sentences.append(sentence)
    return sentences


def entries(sentences: Sequence[Sentence]) -> list[Entry]:
    """The lexicon of some sentences."""
    lemmas: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for sentence in sentences:
        for word in sentence:
            lemmas[word.text.lower(), word.tag][word.lemma.lower()] += 1
    return [Entry(word, tag, seen.total(), seen.most_common(1)[0][0]) for (word, tag), seen in sorted(lemmas.items())]


def train(sentences: Sequence[Sentence], importance: Sequence[float], lang: str) -> Tagger:
    """Seeded. Each fold is described by the lexicon of the others, so that training meets unknown words as use does."""
    relatives = [(drop, add) for drop, _, add in (pair.partition(">") for pair in SOURCES[lang].relatives.split())]
    features = []
    for fold in range(FOLDS):
        start, end = len(sentences) * fold // FOLDS, len(sentences) * (fold + 1) // FOLDS
        describer = Describer(Lexicon(entries([*sentences[:start], *sentences[end:]])), dictionary(lang), relatives)
        words = {text: i for i, text in enumerate({word.text for words in sentences[start:end] for word in words})}
        traits = describer.hashes(list(words))
        for sentence in sentences[start:end]:
            features.append(feature_keys(traits, np.array([words[w.text] for w in sentence], np.int32), TEMPLATES))
    keys, rows = np.unique(np.concatenate(features), return_inverse=True)
    tags = np.array([TAGS.index(word.tag) for sentence in sentences for word in sentence])
    bounds = np.cumsum([0, *map(len, sentences)])
    weights = _fit(rows.astype(np.int32), tags, bounds, np.array(importance), len(keys), EPOCHS, STEP, DROPOUT)
    weights, transitions = weights[: len(keys)] * (1 - DROPOUT), weights[len(keys) :]
    kept = np.abs(weights).max(axis=1) >= FAINT
    unit = np.abs(weights).max() / 127
    return Tagger(
        Describer(Lexicon(entries(sentences)), dictionary(lang), relatives),
        keys[kept],
        np.rint(weights[kept] / unit).astype(np.int8),
        np.rint(transitions / unit).astype(np.int32),
    )


@compiled
def _fit(
    rows: NDArray[np.int32],
    tags: NDArray[np.int64],
    bounds: NDArray[np.int64],
    importance: NDArray[np.float64],
    features: int,
    epochs: int,
    step: float,
    dropout: float,
) -> NDArray[np.float32]:
    """Maximises the likelihood by AdaGrad. The rows after the features' are the transitions from each tag."""
    np.random.seed(0)
    weights = np.zeros((features + len(TAGS), len(TAGS)), np.float32)
    squares = np.full(len(weights), 0.1)
    mean = np.zeros_like(weights)
    for epoch in range(epochs):
        for s in np.random.permutation(len(importance)):
            active, truth = rows[bounds[s] : bounds[s + 1]], tags[bounds[s] : bounds[s + 1]]
            kept = np.random.random(active.shape) >= dropout
            scores = np.zeros((len(truth), len(TAGS)))
            for i, j in np.ndindex(active.shape):
                if kept[i, j]:
                    for tag in range(len(TAGS)):
                        scores[i, tag] += weights[active[i, j], tag]
            errors, pair_errors = _marginals(np.exp(scores), np.exp(weights[features:].astype(np.float64)))
            for i, tag in enumerate(truth):
                errors[i, tag] -= 1
                if i:
                    pair_errors[truth[i - 1], tag] -= 1
                if errors[i, tag] < -0.002:
                    _descend(weights, squares, active[i][kept[i]], errors[i] * importance[s], step)
            for tag in range(len(TAGS)):
                _descend(weights, squares, np.full(1, features + tag, np.int32), pair_errors[tag] * importance[s], step)
        if epoch >= epochs // 2:
            mean += weights / (epochs - epochs // 2)
    return mean


@compiled
def _descend(
    weights: NDArray[np.float32],
    squares: NDArray[np.float64],
    rows: NDArray[np.int32],
    gradient: NDArray[np.float64],
    step: float,
) -> None:
    square = (gradient**2).sum()
    for row in rows:
        squares[row] += square
        rate = step / np.sqrt(squares[row])
        for tag in range(len(TAGS)):
            weights[row, tag] -= rate * gradient[tag]


@compiled
def _marginals(
    odds: NDArray[np.float64], transitions: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Forward-backward: each word's tag probabilities, and the expected count of each pair of tags."""
    forward, backward = odds.copy(), np.ones_like(odds)
    pairs = np.zeros_like(transitions)
    for i in range(len(odds)):
        if i:
            forward[i] *= forward[i - 1] @ transitions
        forward[i] /= forward[i].sum()
    for i in range(len(odds) - 2, -1, -1):
        ahead = odds[i + 1] * backward[i + 1]
        backward[i] = transitions @ ahead
        total = forward[i] @ backward[i]
        backward[i] /= total
        pairs += np.outer(forward[i] / total, ahead)
    return forward * backward, pairs * transitions


@click.command()
@click.argument("treebanks", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("resources", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(treebanks: Path, resources: Path) -> None:
    """Train each language's tagger on the .conllu.gz files in TREEBANKS, and write it under RESOURCES."""
    for lang, sources in SOURCES.items():
        sentences, importance = [], []
        for name in sources.treebanks:
            path = treebanks / f"{name}.conllu.gz"
            for split, joined in zip(read_treebank(path), read_treebank(path, joined=True), strict=True):
                forms = [split] if split == joined else [split, joined]
                sentences += forms
                importance += [(1.0 if name == sources.treebanks[0] else OTHER_TREEBANK_WEIGHT) / len(forms)] * len(
                    forms
                )
        trained = train(sentences, importance, lang)
        notice = _NOTICE.format(sources.credit)
        np.savez_compressed(
            resources / lang / "tagger.npz",
            format=FORMAT,
            licence=notice,
            relatives=np.array(trained.describer.relatives),
            keys=trained.keys,
            weights=trained.weights,
            transitions=trained.transitions,
        )
        lines = [f"# {notice}", "# Word, tag, times seen, lemma if it differs. Written by tagger_training.py."]
        lines += [f"{e.word}\t{e.tag}\t{e.times}\t{e.lemma if e.lemma != e.word else ''}" for e in entries(sentences)]
        (resources / lang / "tagger.tsv").write_text("\n".join(lines) + "\n", "utf-8")


if __name__ == "__main__":
    main()
