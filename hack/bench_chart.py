"""Draws the chart of docs/performance.md: cohortd's time, CPU and memory as shares of a peer's, from `make bench`."""

import argparse
import json
from pathlib import Path
from typing import Iterator
from xml.sax.saxutils import escape

from benchmarks.result import number
from testbed import Object
from testbed.paths import ROOT

ROWS = [
    ("one-job", "time over an unqueued Job's, median", "One Job: time added"),
    ("real-jobs", "the first starts after", "Real Jobs: time to the first"),
    ("large-cluster", "start to in sync", "Start: time"),
    ("failover", "admissions pause for", "Failover: pause"),
    ("real-jobs", "CPU", "Real Jobs: CPU"),
    ("drain", "CPU per admission", "Drain: CPU per admission"),
    ("churn", "CPU", "Churn: CPU"),
    ("large-cluster", "CPU for that", "Start: CPU"),
    ("real-jobs", "peak memory", "Real Jobs: memory"),
    ("drain", "peak memory", "Drain: memory"),
    ("churn", "peak memory", "Churn: memory"),
    ("large-cluster", "peak memory by then", "Start: memory"),
]
LEFT, TRACK, RIGHT, TOP, ROW, BAR = 200, 360, 220, 44, 28, 18


def find_figures(report: Object, peer: str) -> Iterator[tuple[str, Object]]:
    for case, name, label in ROWS:
        for figure in report["cases"].get(case, {}).get("figures", []):
            if (figure["name"], figure["against"]) == (name, peer):
                yield label, figure


def draw(figures: list[tuple[str, Object]], peer_name: str) -> str:
    width, height = LEFT + TRACK + RIGHT, TOP + ROW * len(figures) + 8
    scale = TRACK / max(1, *(figure["ratio"] for _, figure in figures))
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" '
             'font-size="13" fill="#1f2328">',
             '<rect width="100%" height="100%" fill="#fff"/>',
             f'<text x="12" y="24" font-weight="bold">What cohortd uses (blue) of what {escape(peer_name)} uses '
             '(grey) for the same work</text>']
    for index, (label, figure) in enumerate(figures):
        top = TOP + index * ROW
        amounts = f"{figure['ratio']:.1%}: {number(figure['value'])} of {number(figure['base'])} {figure['unit']}"
        lines += [f'<text x="{LEFT - 10}" y="{top + 14}" text-anchor="end">{label}</text>',
                  f'<rect x="{LEFT}" y="{top}" width="{scale:.1f}" height="{BAR}" fill="#d8dee4"/>',
                  f'<rect x="{LEFT}" y="{top}" width="{scale * figure["ratio"]:.1f}" height="{BAR}" fill="#0969da"/>',
                  f'<text x="{LEFT + TRACK + 10}" y="{top + 14}">{amounts}</text>']
    return "\n".join([*lines, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="what to call the first peer")
    parser.add_argument("--json", type=Path, default=ROOT / "build" / "bench.json", metavar="FILE")
    parser.add_argument("--svg", type=Path, default=ROOT / "docs" / "performance.svg", metavar="FILE")
    args = parser.parse_args()
    try:
        figures = list(find_figures(json.loads(args.json.read_text()), "peer 1"))
    except (OSError, ValueError, KeyError) as error:
        raise SystemExit(f"{args.json} is not a report of `make bench`: {error}")
    if not figures:
        raise SystemExit(f"{args.json} has no figures of a peer: run `make bench` with PEER")
    args.svg.write_text(draw(figures, args.name))


if __name__ == "__main__":
    main()
