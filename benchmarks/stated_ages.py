"""Measures stated ages on model-labelled sentences and on real authors of known age."""

import argparse
from collections import Counter
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from agewatch.profiling import corpora
from agewatch.profiling.text.normaliser import Normaliser
from agewatch.profiling.text.stated_age import StatedAge, stated_age
from agewatch.profiling.text.tokens import tokenize

SENTENCES = Path(__file__).parents[1] / "tests" / "stated" / "sentences"
SENTENCES_DATE = date(2026, 6, 15)
# Each corpus, and a day on which its authors had the age recorded for them.
CORPORA = {"blog/train": date(2004, 8, 1), "blog/dev": date(2004, 8, 1), "cows/es-adults": date(2019, 1, 1)}
SLACK_YEARS = 2  # a post can be that much older than its author's recorded age, or one year newer

_normaliser = Normaliser()


def read(text: str, lang: str, today: date | None = SENTENCES_DATE, *, bio: bool = False) -> StatedAge | None:
    tokens = tokenize(text)
    return stated_age(tokens, [_normaliser.word(token, lang) for token in tokens], lang, today, bio=bio, text=text)


def judged(path: Path) -> Iterator[tuple[str, str]]:
    """Each sentence's outcome. A reading is right when it holds the true age, or overlaps the true span."""
    for row in path.read_text("utf8").splitlines()[1:]:
        lang, truth, text = row.split("\t")
        found = read(text, lang)
        if truth == "-":
            yield "invented" if found else "rightly silent", text
        elif found is None:
            yield "missed", text
        else:
            low, _, high = truth.partition("-")
            yield "right" if found.min <= int(high or low) and int(low) <= found.max else "wrong", text


def _report_sentences(path: Path) -> None:
    count = Counter(outcome for outcome, _ in judged(path))
    precision = count["right"] / (count["right"] + count["wrong"] + count["invented"])
    recall = count["right"] / (count["right"] + count["wrong"] + count["missed"])
    print(f"{path.name}: precision {precision:.3f}, recall {recall:.3f}, {dict(count)}")


def _report_corpus(path: Path, today: date) -> None:
    count: Counter[str] = Counter()
    for author in corpora.read([path]):
        assert author.age is not None
        readings = [found for text in author.texts if (found := read(text, author.lang or "en", today))]
        band = "aged 13" if author.age < 14 else "aged 14-17" if author.age < 18 else "adults"
        count["readings"] += len(readings)
        count["readings that fit"] += sum(each.min - 1 <= author.age <= each.max + SLACK_YEARS for each in readings)
        count[band] += 1
        count[f"{band} read as under 14"] += any(each.max < 14 for each in readings)
        count[f"{band} read as adult"] += any(each.min >= 18 for each in readings)
    print(
        f"{path.parent.name}/{path.name}", *(f"  {name}: {number}" for name, number in sorted(count.items())), sep="\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds blog/ and cows/")
    data = parser.parse_args().data
    for path in sorted(SENTENCES.glob("*.tsv")):
        _report_sentences(path)
    for name, today in CORPORA.items() if data else ():
        _report_corpus(data / f"{name}.jsonl.gz", today)


if __name__ == "__main__":
    main()
