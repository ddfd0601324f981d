"""The tables of docs/accuracy.md, from real predictions and real replays."""

import random
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import click
import numpy as np

from agewatch.profiling.corpora import Author, read
from agewatch.profiling.evaluation import statistics
from agewatch.profiling.models import offline
from agewatch.profiling.models.model import Model
from agewatch.profiling.models.targets import BANDS, band
from benchmarks import accuracy_disturbances, accuracy_parts, accuracy_reviews
from benchmarks.accuracy_streams import OLD, YOUNG, Stream, changes

Row = tuple[str, Sequence[float]]
CALIBRATION_BINS = 10
DEFAULT_BUDGET = 100
REVIEWED_NETWORKS = {2000: 7, 4900: 3, 14_751: 1}  # how many of each size are made from the bloggers


@dataclass(frozen=True)
class Bench:
    data: Path
    maker: Path
    folder: Path

    def blog(self, name: str) -> Path:
        return self.data / "blog" / f"{name}.jsonl.gz"

    @cached_property
    def train(self) -> list[Author]:
        return read([self.blog("train")])

    @cached_property
    def dev(self) -> list[Author]:
        return read([self.blog("dev")])

    @cached_property
    def model(self) -> Model:
        return offline.train(self.train)

    @cached_property
    def model_file(self) -> Path:
        self.model.save(path := self.folder / "model")
        return path

    def stream(self, seed: int, *arguments: object) -> Stream:
        return Stream.made(self.maker, self.folder, "--seed", seed, *arguments)


def predictions(bench: Bench, seed: int) -> Iterator[Row]:
    truth = np.array([[band(author.age or 0) == name for name in BANDS] for author in bench.dev])
    for posts in 50, 10:
        estimates = bench.model.predict([author.texts[:posts] for author in bench.dev], "en")
        chances = np.array([[each.p.get(name, 1 / len(BANDS)) for name in BANDS] for each in estimates])
        for column, rate in (0, 0.05), (2, 0.01):
            sides = chances[truth[:, column], column], chances[~truth[:, column], column]
            auc, recall = statistics.auc(*sides), statistics.recall_at(*sides, rate)
            assert auc and recall
            name = f"`predict`, {posts} posts, {BANDS[column]}: AUC / from / to / recall at {rate:.0%} false positives"
            yield name, (auc.value, auc.low, auc.high, recall.value)
        bins = (chances * CALIBRATION_BINS).astype(int).clip(max=CALIBRATION_BINS - 1)
        errors = [
            np.abs(np.bincount(*each)).sum() / len(truth) for each in zip(bins.T, (chances - truth).T, strict=True)
        ]
        yield f"`predict`, {posts} posts: calibration error of {' / '.join(BANDS)}", errors


def no_labels(bench: Bench, seed: int) -> Iterator[Row]:
    yield from _precisions("No labels", bench.stream(seed, "--unlabelled", bench.blog("train"), bench.blog("dev")), 5)


def labelled(bench: Bench, seed: int) -> Iterator[Row]:
    stream = bench.stream(seed, "--labelled", bench.blog("train"), "--unlabelled", bench.blog("dev"))
    yield from _precisions("Labelled train, then dev", stream, 2)


def _precisions(name: str, stream: Stream, small_budget: int) -> Iterator[Row]:
    for budget in small_budget, DEFAULT_BUDGET:
        outcome = stream.replayed("--budget", budget)
        for kind in YOUNG, OLD:
            columns = "cases / precision / recall / right with no declared age"
            yield f"{name}, budget {budget}, `{kind}`: {columns}", outcome.precision(kind)


def honest(bench: Bench, seed: int) -> Iterator[Row]:
    for name, corpora in {
        "blogs": (bench.blog("train"), bench.blog("dev")),
        "Spanish adults": (bench.data / "cows" / "es-adults.jsonl.gz",),
    }.items():
        outcome = bench.stream(seed, "--honest", "--unlabelled", *corpora).replayed()
        yield f"Honest {name}: users alerted / per cent / on style alone", outcome.alerted()


def trained(bench: Bench, seed: int) -> Iterator[Row]:
    options = "--model", bench.model_file, "--no-learn", "--budget", 0
    outcome = bench.stream(seed, "--unlabelled", bench.blog("dev")).replayed(*options)
    for kind in YOUNG, OLD:
        yield f"Trained model on dev, `{kind}`: cases / precision / recall", outcome.precision(kind)[:3]
    outcome = bench.stream(seed, "--honest", "--unlabelled", bench.blog("dev")).replayed(*options)
    yield "Trained model on honest dev: users alerted / per cent / on style alone", outcome.alerted()


def spliced(bench: Bench, seed: int) -> Iterator[Row]:
    name = "`author_changed`: per cent flagged of spliced / of unspliced accounts"
    yield name, changes(bench.dev, bench.model_file, bench.folder, seed)


def parts(bench: Bench, seed: int) -> Iterator[Row]:
    users = bench.stream(seed, "--unlabelled", bench.blog("train"), bench.blog("dev")).users
    yield from accuracy_parts.added(bench.train, bench.dev, users, seed)
    yield "Letters exchanged: under-14 / adult AUC", accuracy_parts.exchanged(bench.train, bench.dev, users)


def disturbances(bench: Bench, seed: int) -> Iterator[Row]:
    stream = bench.stream(seed, "--unlabelled", bench.blog("train"), bench.blog("dev"))
    for name, figures in accuracy_disturbances.disturbed(stream):
        yield f"{name}: children / posing adults / wronged", figures


def reviews(bench: Bench, seed: int) -> Iterator[Row]:
    stream = bench.stream(seed, "--unlabelled", bench.blog("train"), bench.blog("dev"))
    names = random.Random(seed).sample(sorted(stream.users), len(stream.users))
    for size, networks in REVIEWED_NETWORKS.items():
        found = [accuracy_reviews.forecasts(stream, set(names[number * size :][:size])) for number in range(networks)]
        for kind in YOUNG, OLD:
            if cases := [case for forecasts in found for case in forecasts.get(kind, ())]:
                name = f"{networks} of {size} users, `{kind}`: cases with a probability / its mean / share right"
                yield name, (len(cases), *np.mean(cases, axis=0))


SEEDED, ONCE = (no_labels, labelled, honest, trained, spliced, reviews), (predictions, parts, disturbances)
SECTIONS = {each.__name__: each for each in SEEDED + ONCE}


def _summary(values: Sequence[float]) -> str:
    digits = 0 if all(value == int(value) for value in values) else 1 if max(values) >= 2 else 3
    low, mean, high = (f"{figure:.{digits}f}" for figure in (min(values), np.mean(values), max(values)))
    return mean if low == high else f"{mean} ({low} to {high})"


@click.command()
@click.option("--data", type=click.Path(exists=True, path_type=Path), required=True, help="Holds blog/ and cows/.")
@click.option("--maker", type=click.Path(exists=True, path_type=Path), required=True, help="The stream maker.")
@click.option("--seeds", default=3, show_default=True, help="How many streams of each kind.")
@click.option("--first-seed", default=0, show_default=True, help="For streams that nothing was tuned on.")
@click.option("--only", type=click.Choice(list(SECTIONS)), multiple=True, help="Run just these sections.")
def main(data: Path, maker: Path, seeds: int, first_seed: int, only: tuple[str, ...]) -> None:
    """Print each figure's mean over the seeds, and its range."""
    click.echo("| Measure | Result |\n|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(data, maker, Path(folder))
        for name in only or SECTIONS:
            found = defaultdict(list)
            for seed in range(first_seed, first_seed + (1 if SECTIONS[name] in ONCE else seeds)):
                for measure, figures in SECTIONS[name](bench, seed):
                    found[measure].append(figures)
            for measure, runs in found.items():
                click.echo(f"| {measure} | {' / '.join(map(_summary, zip(*runs, strict=True)))} |")


if __name__ == "__main__":
    main()
