"""Measures $COHORTD against a real control plane. Prints a table for each case, and writes all figures as JSON."""

import argparse
import contextlib
import json
import os
import shlex
import sys
from pathlib import Path

from benchmarks import CASES, machine
from benchmarks.peer import Peer
from benchmarks.result import table, to_json
from benchmarks.stage import Options, one_stage_for_all
from testbed import Object
from testbed.paths import ROOT


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", action="append", choices=CASES, help="run only this case; may be repeated")
    parser.add_argument("--tiny", action="store_true", help="a size that only shows that the cases work")
    parser.add_argument("--peer", action="append", default=[os.environ["PEER"]] if os.environ.get("PEER") else [],
                        metavar="COMMAND", help="a Kueue, which gets --config and $KUBECONFIG; "
                        "may be repeated, and adds to $PEER")
    parser.add_argument("--peer-crds", type=Path, default=os.environ.get("PEER_CRDS") or ROOT / "crds", metavar="DIR",
                        help="the CRDs that peers run with; default: $PEER_CRDS, else ours")
    parser.add_argument("--json", type=Path, default=ROOT / "build" / "bench.json", metavar="FILE",
                        help="default: build/bench.json")
    args = parser.parse_args()
    if not args.peer_crds.is_dir():
        parser.error(f"the peer's CRDs should be in a folder, and {args.peer_crds} is not one")
    try:
        args.peers = [Peer(f"peer {number}", shlex.split(command), args.peer_crds)
                      for number, command in enumerate(args.peer, 1)]
    except ValueError as error:
        parser.error(f"a peer's command cannot be used: {error}")
    return args


def main() -> None:
    args = parse_arguments()
    sys.setswitchinterval(0.0005)  # so that the thread which stamps a time is not kept waiting by our others

    report: Object = {"machine": machine.describe(), "tiny": args.tiny, "cases": {},
                      "peers": {peer.name: shlex.join(peer.command) for peer in args.peers}}
    print("{cores} cores of {cpu}, {memory GiB} GiB".format(**report["machine"]))
    for name, command in report["peers"].items():
        print(f"{name}: {command}")
    args.json.parent.mkdir(parents=True, exist_ok=True)
    with one_stage_for_all() if args.tiny else contextlib.nullcontext():
        for case in args.case or CASES:
            for result in CASES[case](Options(args.tiny, args.peers)):
                print(f"\n{table(result)}", flush=True)
                report["cases"][result.name] = to_json(result)
                args.json.write_text(json.dumps(report, indent=2) + "\n")
    print(f"\nWrote {args.json}")


if __name__ == "__main__":
    main()
