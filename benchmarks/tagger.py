"""Accuracy and speed of the shipped taggers on the Universal Dependencies test files."""

import time
from pathlib import Path

import click

from agewatch.profiling.text.tagger import tagger
from agewatch.profiling.text.tagger_lexicon import lemma, likeliest_tag
from agewatch.profiling.text.tagger_training import read_treebank

TEST_FILES = {"en": "en-ewt-test.conllu.gz", "es": "es-gsd-test.conllu.gz"}


@click.command(help=__doc__)
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path), help="The folder that holds ud/.")
def main(data: Path) -> None:
    print("| Test file | Words | Tags | Lemmas | Likeliest tag alone | Words a CPU-second |\n|---|---|---|---|---|---|")
    for lang, name in TEST_FILES.items():
        gold = read_treebank(data / "ud" / name)
        tagger(lang).tag([["warm"]])
        started = time.process_time()
        tagged = tagger(lang).tag([[word.text for word in sentence] for sentence in gold])
        seconds = time.process_time() - started
        pairs = [pair for words, tags in zip(gold, tagged, strict=True) for pair in zip(words, tags, strict=True)]
        right = (
            sum(word.tag == tag for word, tag in pairs),
            sum(word.lemma.lower() == lemma(word.text, tag, lang) for word, tag in pairs),
            sum(word.tag == likeliest_tag(word.text, lang) for word, _ in pairs),
        )
        shares = " | ".join(f"{count / len(pairs):.3f}" for count in right)
        print(f"| {name.split('.')[0]} | {len(pairs):,} | {shares} | {round(len(pairs) / seconds, -3):,.0f} |")


if __name__ == "__main__":
    main()
