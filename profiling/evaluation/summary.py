"""An evaluation as tables, which the terminal and the report both show."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from agewatch.profiling.evaluation.results import Decisions, Evaluation, Slice
from agewatch.profiling.evaluation.statistics import Figure

Cell = str | int | Figure | None
WIDTH = 110


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]


def percent(share: float) -> str:
    return f"{share * 100:.4g}%"


def scope(evaluation: Evaluation) -> str:
    return (
        f"The {evaluation.recipe} recipe on {evaluation.authors:,} authors and {evaluation.posts:,} posts. Each "
        f"figure comes with its {percent(evaluation.confidence)} interval and n, the number of authors behind it."
    )


def accuracies(evaluation: Evaluation) -> Table:
    age, gender = evaluation.age, evaluation.gender
    rows: list[list[Cell]] = [["Age", age.accuracy, age.majority_accuracy]]
    if gender:
        rows += [["Gender", gender.accuracy, gender.majority_accuracy], ["Joint", evaluation.joint_accuracy, None]]
    note = "The share of authors whose likeliest class is the true one." + bool(gender) * " Joint: both are right."
    return Table("Accuracy", note, ["", "Accuracy", "Always the largest class"], rows)


def age_groups(evaluation: Evaluation) -> Table:
    age = evaluation.age
    return Table(
        "Age groups",
        "Precision and recall are those of the likeliest group, which a rare group seldom is. AUC measures the ranking "
        "of a group against everyone else; 0.5 is chance.",
        ["Group", "Precision", "Recall", "AUC"],
        [[group, age.precision[group], age.recall[group], each.auc] for group, each in evaluation.ranking.items()],
    )


def genders(gender: Decisions) -> Table:
    rows: list[list[Cell]] = [[name, gender.precision[name], gender.recall[name]] for name in gender.recall]
    return Table("Genders", "", ["Gender", "Precision", "Recall"], rows)


def confusion(title: str, decisions: Decisions) -> Table:
    answers = next(iter(decisions.confusion.values()))
    rows: list[list[Cell]] = [[name, *counts.values()] for name, counts in decisions.confusion.items()]
    return Table(title, "Rows are the truth and columns the estimate.", ["", *answers], rows)


def operating_points(evaluation: Evaluation) -> Table:
    base_rate = percent(evaluation.base_rate)
    return Table(
        "Recall at fixed false-positive rates",
        "Flag a group's highest scores until this share of everyone else is flagged too. Precision is what you would "
        f"then see if {base_rate} of your users were in the group. A dash means too few authors to tell.",
        ["Group", "False-positive rate", "Recall", f"Precision at a base rate of {base_rate}"],
        [
            [
                "" if place else group,
                f"{percent(point.false_positive_rate)} of {ranking.others:,}",
                point.recall,
                point.precision_at_base_rate,
            ]
            for group, ranking in evaluation.ranking.items()
            for place, point in enumerate(ranking.operating_points)
        ],
    )


def sliced(column: str, slices: Sequence[Slice], *, by_group: bool) -> Table:
    groups = list(slices[0].recall) if by_group else []
    header = [
        "",
        "Age accuracy",
        *(f"Recall, {name}" for name in groups),
        *(f"False alarms, {name}" for name in groups),
    ]
    rows: list[list[Cell]] = [
        [each.value, each.accuracy, *map(each.recall.get, groups), *map(each.false_positive_rate.get, groups)]
        for each in slices
    ]
    return Table(f"By {column}", "", header, rows)


def as_text(evaluation: Evaluation) -> str:
    tables = [accuracies(evaluation), age_groups(evaluation), confusion("Confusion matrix", evaluation.age)]
    tables.append(operating_points(evaluation))
    if evaluation.gender:
        tables += genders(evaluation.gender), confusion("Confusion matrix, gender", evaluation.gender)
    tables += (sliced(column, slices, by_group=False) for column, slices in evaluation.slices.items())
    return "\n\n".join([textwrap.fill(scope(evaluation), WIDTH), *map(_table_text, tables)]) + "\n"


def _table_text(table: Table) -> str:
    rows = [table.header, *([_cell_text(cell) for cell in row] for row in table.rows)]
    counts = [isinstance(cell, int) for cell in table.rows[0]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [f"{'>' if count else '<'}{width}" for count, width in zip(counts, widths, strict=True)]
    lines = ("  " + "   ".join(map(format, row, formats)).rstrip() for row in rows)
    return "\n".join([table.title, "-" * len(table.title), *textwrap.wrap(table.note, WIDTH), *lines])


def _cell_text(cell: Cell) -> str:
    if isinstance(cell, Figure):
        return f"{cell.value:.3f} [{cell.low:.3f}, {cell.high:.3f}] n={cell.n:,}"
    return "-" if cell is None else f"{cell:,}" if isinstance(cell, int) else cell
