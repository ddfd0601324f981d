"""What an evaluation finds. Saved as JSON as it stands. It holds counts and rates, and nothing of any one author."""

from msgspec import Struct

from agewatch.profiling.evaluation.statistics import Figure

FORMAT = 1
NO_ESTIMATE = "(no estimate)"


class Point(Struct, frozen=True):
    x: float
    y: Figure


class OperatingPoint(Struct, frozen=True):
    false_positive_rate: float
    recall: Figure | None
    precision_at_base_rate: Figure | None


class Decisions(Struct, frozen=True):
    """How the likeliest class compares with the true one. `confusion` is by true class, then by estimate."""

    accuracy: Figure | None
    majority_accuracy: Figure | None
    precision: dict[str, Figure | None]
    recall: dict[str, Figure | None]
    confusion: dict[str, dict[str, int]]


class Ranking(Struct, frozen=True):
    """How well one age group's probability ranks its authors above everyone else."""

    authors: int
    others: int
    auc: Figure | None
    operating_points: list[OperatingPoint]
    roc: list[tuple[float, float]]
    precision_by_reviews: list[Point]
    calibration: list[Point]
    calibration_error: float | None


class Slice(Struct, frozen=True):
    """Recall and false-positive rate are at each group's threshold for the whole corpus (`slicing.FLAGGED`)."""

    value: str
    authors: int
    accuracy: Figure | None
    recall: dict[str, Figure | None]
    false_positive_rate: dict[str, Figure | None]


class PostsSeen(Struct, frozen=True):
    posts: int
    accuracy: Figure | None
    auc: dict[str, Figure | None]


class Evaluation(Struct, frozen=True):
    format: int
    recipe: str
    confidence: float
    base_rate: float
    authors: int
    posts: int
    authors_in_training: int
    warnings: list[str]
    age: Decisions
    gender: Decisions | None
    joint_accuracy: Figure | None
    ranking: dict[str, Ranking]
    slices: dict[str, list[Slice]]
    by_posts: list[PostsSeen]
