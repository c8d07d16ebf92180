"""What a case reports, and its table."""

from dataclasses import dataclass
from typing import Optional


@dataclass
class Measure:
    name: str
    value: float
    unit: str
    goal: Optional[float] = None  # the value should be under this


@dataclass
class Result:
    counts: dict[str, int]  # what was done, as the cluster confirmed it; the same on any machine
    measures: list[Measure]
    samples: dict[str, list[float]]


def table(result: Result) -> str:
    width = max(len(measure.name) for measure in result.measures)
    rows = [", ".join(f"{name}: {count}" for name, count in result.counts.items())]
    for measure in result.measures:
        row = f"{measure.name:{width}}  {measure.value:8.1f} {measure.unit:3}"
        if measure.goal is not None:
            row += f"  goal: under {measure.goal:g}, {'met' if measure.value < measure.goal else 'MISSED'}"
        rows.append(row.rstrip())
    return "\n".join(f"  {row}" for row in rows)
