"""What the commands share: flags, the backup, and how they end."""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable, Optional

from migration import report
from migration.cluster import Cluster, MigrationError, Object

OUR_CRDS = Path(__file__).resolve().parents[2] / "crds"


def make_parser(description: Optional[str], namespace: str, deployment: str, *,
                backs_up: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kubeconfig", metavar="FILE", help="as for kubectl")
    parser.add_argument("--context", metavar="NAME", help="as for kubectl")
    parser.add_argument("--namespace", metavar="NS", default=namespace,
                        help="where the controller to stop runs (default: %(default)s)")
    parser.add_argument("--deployment", metavar="NAME", default=deployment,
                        help="its Deployment (default: %(default)s)")
    parser.add_argument("--timeout", metavar="SECONDS", type=float, default=120,
                        help="how long to wait for it to stop (default: %(default)s)")
    if backs_up:
        parser.add_argument("--backup-dir", metavar="DIR", type=Path, default=Path("."),
                            help="where to write the backup (default: here)")
    parser.add_argument("--dry-run", action="store_true", help="make the checks, and change nothing")
    return parser


def add_preflight_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--accept", metavar="TOPIC,...", type=_topics, action="extend", default=[],
                        help="move in spite of what the preflight lists under these topics")
    parser.add_argument("--force", action="store_true", help="move in spite of all that the preflight lists")
    parser.add_argument("--list-all", action="store_true",
                        help=f"name every object of a finding, and not only the first {report.SHOWN}")


def _topics(text: str) -> list[str]:
    topics = text.split(",")
    if unknown := [topic for topic in topics if topic not in report.TOPICS]:
        raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(report.TOPICS)}")
    return topics


def conclude(found: report.Report, losses: list[str], args: argparse.Namespace) -> None:
    """Shows all that was found, and returns only if the move may go on. Nothing forces the loss of a field."""
    found.show(in_full=args.list_all)
    if losses:
        raise MigrationError("\n".join(losses))
    if not args.force:
        found.require_accepted(args.accept)


def back_up(folder: Path, name: str, objects: list[Object]) -> None:
    """Always a new file, so that a second run cannot overwrite the first one's. Only its owner can read it."""
    folder.mkdir(parents=True, exist_ok=True)
    prefix = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-"
    with tempfile.NamedTemporaryFile("w", dir=folder, prefix=prefix, suffix=".json", delete=False) as file:
        json.dump({"apiVersion": "v1", "kind": "List", "items": objects}, file)
    print(f"Saved {len(objects)} objects in {file.name}")


def run(parser: argparse.ArgumentParser, move: Callable[[Cluster, argparse.Namespace], None]) -> int:
    args = parser.parse_args()
    try:
        move(Cluster(args.kubeconfig, args.context), args)
    except (MigrationError, OSError) as error:
        print(f"{parser.prog}: {error}\nIt is safe to run this again.", file=sys.stderr)
        return 1
    return 0
