"""Draws the chart of docs/time.md, from `kubectl cohort simulate --compare -o json` on standard input."""

import json
import sys
from pathlib import Path
from xml.sax.saxutils import escape

from benchmarks.result import number
from testbed import Object

PANELS = [("Mean bounded slowdown", "boundedSlowdown", 1), ("Longest wait, in hours", "maxWaitSeconds", 3600)]
LEFT, TRACK, PANEL, TOP, ROW, BAR = 130, 240, 320, 40, 28, 18


def draw(runs: list[Object]) -> str:
    """Each is named after its file, and the last is set off against the others."""
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + PANEL * len(PANELS)}" '
             f'height="{TOP + ROW * len(runs) + 8}" font-family="sans-serif" font-size="13" fill="#1f2328">',
             '<rect width="100%" height="100%" fill="#fff"/>']
    lines += [f'<text x="{LEFT - 10}" y="{TOP + row * ROW + 14}" text-anchor="end">'
              f'{escape(Path(run["name"]).stem)}</text>' for row, run in enumerate(runs)]
    for column, (title, field, unit) in enumerate(PANELS):
        left, largest = LEFT + column * PANEL, max(1, *(run[field] for run in runs))
        lines.append(f'<text x="{left}" y="24" font-weight="bold">{title}</text>')
        for row, run in enumerate(runs):
            top, width = TOP + row * ROW, TRACK * run[field] / largest
            colour = "#0969da" if run is runs[-1] else "#afb8c1"
            lines += [f'<rect x="{left}" y="{top}" width="{width:.1f}" height="{BAR}" fill="{colour}"/>',
                      f'<text x="{left + width + 6:.1f}" y="{top + 14}">{number(run[field] / unit)}</text>']
    return "\n".join([*lines, "</svg>"])


if __name__ == "__main__":
    print(draw(json.load(sys.stdin)["items"]))
