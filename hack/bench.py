"""Measures $COHORTD against a real control plane. Prints a table for each case, and writes all figures as JSON."""

import argparse
import dataclasses
import json
from pathlib import Path

from benchmarks import CASES, machine
from benchmarks.result import table
from testbed.paths import ROOT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", action="append", choices=CASES, help="run only this case; may be repeated")
    parser.add_argument("--tiny", action="store_true", help="a size that only shows that the cases work")
    parser.add_argument("--json", type=Path, default=ROOT / "build" / "bench.json", metavar="FILE",
                        help="default: build/bench.json")
    args = parser.parse_args()

    report = {"machine": machine.describe(), "tiny": args.tiny, "cases": {}}
    print("{cores} cores of {cpu}".format(**report["machine"]))
    for name in args.case or CASES:
        print(f"\n{name}", flush=True)
        result = CASES[name](args.tiny)
        report["cases"][name] = {**dataclasses.asdict(result), "load": machine.load()}
        print(f"{table(result)}\n  load average at the end: {machine.load()}")

    args.json.parent.mkdir(parents=True, exist_ok=True)
    args.json.write_text(json.dumps(report, indent=2) + "\n")
    print(f"\nWrote {args.json}")


if __name__ == "__main__":
    main()
