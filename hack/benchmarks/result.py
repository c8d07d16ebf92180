"""What a case reports: figures, each beside something else that was measured in the same run."""

import dataclasses
import math
import statistics
from typing import Any, ClassVar, Literal, Optional, Protocol, Sequence, TypeVar

from testbed import Object


class Dataclass(Protocol):
    __dataclass_fields__: ClassVar[dict[str, Any]]


T = TypeVar("T", bound=Dataclass)


@dataclasses.dataclass(frozen=True)
class Goal:
    on: Literal["ratio", "value", "excess"]  # an excess is the value less its base
    relation: Literal["<=", ">=", "<"]
    bound: float


@dataclasses.dataclass
class Figure:
    name: str
    value: float
    unit: str
    against: str
    base: float
    goal: Optional[Goal] = None

    @property
    def ratio(self) -> Optional[float]:
        return self.value / self.base if self.base else None

    @property
    def met(self) -> Optional[bool]:
        if self.goal is None:
            return None
        found = {"ratio": self.ratio, "value": self.value, "excess": self.value - self.base}[self.goal.on]
        if found is None:
            return False
        bound = self.goal.bound
        return {"<=": found <= bound, ">=": found >= bound, "<": found < bound}[self.goal.relation]


@dataclasses.dataclass
class Result:
    name: str
    counts: dict[str, int]  # what was done, as the cluster confirmed it
    figures: list[Figure]
    runs: Object  # all that was measured, by who was running
    notes: list[str] = dataclasses.field(default_factory=list)


def tenfold(name: str, value: float, unit: str, at_a_tenth: float) -> Figure:
    return Figure(name, value, unit, "a tenth of the size", at_a_tenth, Goal("ratio", "<=", 12))


def median_of(runs: Sequence[T]) -> T:
    """A dataclass that has the median of each field."""
    return type(runs[0])(*map(statistics.median, zip(*map(dataclasses.astuple, runs))))


def percentile(samples: Sequence[float], percent: float) -> float:
    """By nearest rank, so it is always one of the samples."""
    return sorted(samples)[math.ceil(len(samples) * percent / 100) - 1]


def to_json(result: Result) -> Object:
    figures = [{**dataclasses.asdict(figure), "ratio": figure.ratio, "met": figure.met} for figure in result.figures]
    return {"counts": result.counts, "figures": figures, "runs": result.runs, "notes": result.notes}


def table(result: Result) -> str:
    rows = [["figure", "cohortd", "against", "", "ratio", "goal", ""], *map(_row, result.figures)]
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ["  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip() for row in rows]
    counts = ", ".join(f"{name}: {count}" for name, count in result.counts.items())
    return "\n  ".join([result.name, counts, *lines, *result.notes])


def _row(figure: Figure) -> list[str]:
    goal = figure.goal
    return [figure.name, f"{number(figure.value)} {figure.unit}", figure.against, number(figure.base),
            "-" if figure.ratio is None else number(figure.ratio),
            f"{goal.on} {goal.relation} {goal.bound:g}" if goal else "",
            {None: "", True: "met", False: "MISSED"}[figure.met]]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
