"""Line plots as inline SVG: sharp at any size, coloured by the page's style sheet, and needing no library."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from agewatch.profiling.evaluation.elements import tag
from agewatch.profiling.evaluation.results import Point
from agewatch.profiling.evaluation.statistics import Figure

WIDTH, HEIGHT = 500, 340
LEFT, RIGHT, TOP, BOTTOM = 54, WIDTH - 16, 10, HEIGHT - 46
COLOURS = 8  # classes c0 to c7 of the style sheet
MOST_TICKS = 8


@dataclass(frozen=True)
class Axis:
    title: str
    low: float = 0
    high: float = 1
    logarithmic: bool = False

    def place(self, value: float, start: float, end: float) -> float:
        scale = math.log if self.logarithmic else float
        return start + (end - start) * (scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low) or 1)

    def ticks(self) -> list[float]:
        if self.logarithmic:
            powers = [10.0**power for power in range(int(math.log10(self.high) + 1e-9) + 1)]
            fine = [power * step for power in powers for step in (1, 2, 5) if power * step <= self.high]
            return [tick for tick in (fine if len(fine) <= MOST_TICKS else powers) if tick >= self.low]
        step = 0.2 if self.high - self.low > 0.6 and round(self.low * 10) % 2 == 0 else 0.1
        return [round(self.low + step * count, 2) for count in range(round((self.high - self.low) / step) + 1)]


@dataclass(frozen=True)
class Series:
    name: str
    colour: int | None
    points: Sequence[Point]

    @property
    def style(self) -> str:
        return "ink" if self.colour is None else f"c{self.colour % COLOURS}"


def exact(x: float, y: float) -> Point:
    """A point with no interval to draw."""
    return Point(x, Figure(y, y, y, 0))


def plot(title: str, x: Axis, y: Axis, series: Sequence[Series], *, dots: bool, diagonal: bool = False) -> Element:
    """With `dots`, each point is marked and has a whisker for its interval; without, the intervals form a band."""
    svg = tag("svg", *_frame(x, y), viewBox=f"0 0 {WIDTH} {HEIGHT}", role="img", aria_label=title)
    if diagonal:
        svg.append(tag("line", x1=LEFT, y1=BOTTOM, x2=RIGHT, y2=TOP, class_="diagonal"))
    svg.extend(tag("g", *_marks(each, x, y, dots), class_=each.style) for each in series if each.points)
    return svg


def _frame(x: Axis, y: Axis) -> Iterator[Element]:
    for tick in x.ticks():
        at = x.place(tick, LEFT, RIGHT)
        yield tag("line", x1=at, x2=at, y1=TOP, y2=BOTTOM, class_="grid")
        yield tag("text", f"{tick:,.9g}", x=at, y=BOTTOM + 18, text_anchor="middle")
    for tick in y.ticks():
        at = y.place(tick, BOTTOM, TOP)
        yield tag("line", x1=LEFT, x2=RIGHT, y1=at, y2=at, class_="grid")
        yield tag("text", f"{tick:g}", x=LEFT - 8, y=at + 4, text_anchor="end")
    yield tag("text", x.title, x=(LEFT + RIGHT) / 2, y=HEIGHT - 6, text_anchor="middle")
    yield tag("text", y.title, transform=f"translate(13 {(TOP + BOTTOM) / 2}) rotate(-90)", text_anchor="middle")


def _marks(series: Series, x: Axis, y: Axis, dots: bool) -> Iterator[Element]:
    across = [x.place(point.x, LEFT, RIGHT) for point in series.points]
    line, low, high = (
        [
            f"{at:.1f},{y.place(getattr(point.y, part), BOTTOM, TOP):.1f}"
            for at, point in zip(across, series.points, strict=True)
        ]
        for part in ("value", "low", "high")
    )
    if not dots and low != high:
        yield tag("polygon", points=" ".join([*low, *reversed(high)]), class_="band")
    yield tag("polyline", tag("title", series.name), points=" ".join(line), class_="curve")
    for place, point in enumerate(series.points if dots else ()):
        figure = point.y
        tip = (
            f"{series.name} at {point.x:.3g}: {figure.value:.3f} ({figure.low:.3f}–{figure.high:.3f}), n = {figure.n:,}"
        )
        yield tag("polyline", points=f"{low[place]} {high[place]}", class_="whisker")
        yield tag("circle", tag("title", tip), cx=across[place], cy=y.place(figure.value, BOTTOM, TOP), r=3.5)
