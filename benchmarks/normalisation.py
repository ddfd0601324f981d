"""The normaliser on the TweetNorm and LexNorm annotations and on edited text; language detection; their speed."""

import gzip
import json
import re
import time
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import click

from agewatch.profiling.text.language import detect
from agewatch.profiling.text.lexicons import contractions
from agewatch.profiling.text.normaliser import Normaliser
from agewatch.profiling.text.tagger_training import read_treebank
from agewatch.profiling.text.tokens import Kind, tokenize

EDITED = {"es": "es-gsd-test", "en": "en-ewt-test"}
POSTS = {"es": "pan15/es-train", "en": "blog/dev"}
MOST_POSTS = 40_000


def comparable(words: str) -> str:
    """One spelling for laughter of any length and for contractions, which annotators treat unevenly."""
    expanded = " ".join(contractions("en").get(word, word) for word in words.split())
    return re.sub(r"\b([jJ][aeio])(?:j[aeio])+\b", r"\1", expanded)


def respelt(normaliser: Normaliser, text: str, lang: str, spans: list[tuple[int, int]]) -> Iterator[str]:
    """What each span of a text becomes."""
    tokens = tokenize(text)
    pairs = list(zip(tokens, normaliser.line(tokens, lang), strict=True))
    for start, end in spans:
        inside = [standard for token, standard in pairs if start <= token.start and token.end <= end]
        yield "".join(inside) or text[start:end]


def tweetnorm(normaliser: Normaliser, path: Path) -> tuple[float, float]:
    """Accuracy on the words marked as unknown, with and without case."""
    outcomes = []
    for tweet in map(json.loads, path.read_bytes().splitlines()):
        for marked in tweet["unknown_words"]:
            found = re.search(rf"(?<!\w){re.escape(marked['word'])}(?!\w)", tweet["text"])
            ours = next(respelt(normaliser, tweet["text"], "es", [found.span()])) if found else marked["word"]
            right = [comparable(form) for form in marked["standard"]]
            outcomes.append((comparable(ours) in right, comparable(ours).lower() in map(str.lower, right)))
    cased, caseless = (sum(column) / len(outcomes) for column in zip(*outcomes, strict=True))
    return cased, caseless


def lexnorm(normaliser: Normaliser, path: Path) -> float:
    """F1 over the words that either side changed."""
    counts: Counter[str] = Counter()
    for tweet in path.read_text("utf-8").strip("\n").split("\n\n"):
        typed, gold = zip(*(row.split("\t") for row in tweet.split("\n")), strict=True)
        text = " ".join(typed)
        ours = respelt(normaliser, text, "en", [word.span() for word in re.finditer("[^ ]+", text)])
        for forms in zip(typed, gold, ours, strict=True):
            if re.fullmatch(r"[\w']+", forms[0]):
                before, wanted, got = (comparable(form.lower()) for form in forms)
                counts.update(changes=(got != before) + (wanted != before), right=before != got == wanted)
    return 2 * counts["right"] / counts["changes"]


def share_respelt(normaliser: Normaliser, path: Path, lang: str) -> float:
    """The share of a treebank's words that come out with other letters."""
    changed: list[bool] = []
    for sentence in read_treebank(path, joined=True):
        tokens = tokenize(" ".join(word.text for word in sentence))
        pairs = zip(tokens, normaliser.line(tokens, lang), strict=True)
        changed += (ours.lower() != token.text.lower() for token, ours in pairs if token.kind is Kind.WORD)
    return sum(changed) / len(changed)


def microseconds_a_word(normaliser: Normaliser, texts: list[str], lang: str) -> float:
    distinct = {token.text: token for text in texts for token in tokenize(text)}
    normaliser.word(tokenize("warmingup")[0], lang)
    started = time.process_time()
    for token in distinct.values():
        normaliser.word(token, lang)
    return (time.process_time() - started) / len(distinct) * 1e6


@click.command(help=__doc__)
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path), help="The folder of corpora.")
def main(data: Path) -> None:
    normaliser = Normaliser()
    cased, caseless = tweetnorm(normaliser, data / "normalization" / "es-tweetnorm-dev.jsonl")
    print(f"TweetNorm accuracy: {cased:.3f}, ignoring case {caseless:.3f}")
    print(f"LexNorm F1: {lexnorm(normaliser, data / 'normalization' / 'en-lexnorm2015-train.tsv'):.3f}")
    for lang, name in EDITED.items():
        treebank = data / "ud" / f"{name}.conllu.gz"
        sentences = [" ".join(word.text for word in words) for words in read_treebank(treebank) if len(words) >= 5]
        detected = sum(detect(sentence) == lang for sentence in sentences) / len(sentences)
        print(f"{name}: {share_respelt(normaliser, treebank, lang):.2%} respelt, {detected:.1%} detected as {lang}")
        with gzip.open(data / f"{POSTS[lang]}.jsonl.gz") as rows:
            texts = [json.loads(row)["text"] for row in islice(rows, MOST_POSTS)]
        print(f"{POSTS[lang]}: {microseconds_a_word(normaliser, texts, lang):.1f} µs for each distinct token")


if __name__ == "__main__":
    main()
