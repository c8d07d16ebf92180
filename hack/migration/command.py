"""What the commands share: flags, the backup, and how they end."""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable, Optional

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
