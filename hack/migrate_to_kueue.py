#!/usr/bin/env python3
"""Makes a cluster that runs cohortd ready for Kueue. No CRD or object is deleted.

It checks that no field would be lost, stops cohortd, writes a backup, rewrites every object to the v1beta2 spellings,
replaces the CRDs in place with Kueue's, and switches cohortd's webhook off. See docs/migration.md.
"""

import argparse
import contextlib
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from migration import command, crds, rewrite, webhook
from migration.cluster import Cluster, Conflict, MigrationError, NotFound, Object
from migration.controller import Controller

LEASE = "cohortd"
PASSES = 5
WRITERS = 8


def plan_swaps(cluster: Cluster, source: Path) -> list[tuple[Object, Object]]:
    """Each CRD that is still cohortd's, with the one that takes its place."""
    kueues = crds.read(cluster, source)
    swaps = []
    for name in crds.read(cluster, command.OUR_CRDS):
        live, wanted = crds.find(cluster, name), kueues.get(name)
        if not live or not crds.is_cohortds(live):
            continue
        if not wanted or crds.is_cohortds(wanted):
            raise MigrationError(f"{source} does not hold Kueue's CRD {name}")
        if crds.stored_version(wanted)["name"] != crds.VERSION:
            raise MigrationError(f"{source} is from a Kueue that does not store {name} as {crds.VERSION}")
        swaps.append((live, wanted))
    return swaps


def write(cluster: Cluster, plural: str, old: Object, new: Object) -> None:
    metadata = new["metadata"]
    scope = f"namespaces/{metadata['namespace']}/" if "namespace" in metadata else ""
    path = f"/apis/{crds.GROUP}/{crds.VERSION}/{scope}{plural}/{metadata['name']}"
    # Whoever changed it meanwhile wins, and the next pass looks at it again.
    with contextlib.suppress(Conflict, NotFound):
        if {**new, "status": None} != {**old, "status": None}:
            metadata = cluster.replace(path, new)["metadata"]
        if new.get("status") != old.get("status"):
            cluster.replace(f"{path}/status", {**new, "metadata": metadata})


def rewrite_all(cluster: Cluster, live: Object, wanted: Object) -> None:
    """Ends only once it has read every object and found nothing left to do."""
    plural = live["spec"]["names"]["plural"]
    for _ in range(PASSES):
        pairs = [(obj, rewrite.for_kueue(obj)) for obj in crds.objects_of(cluster, live)]
        crds.require_room(wanted, [new for _, new in pairs])
        changed = [(old, new) for old, new in pairs if old != new]
        if not changed:
            return
        print(f"Rewriting {len(changed)} of {len(pairs)} {plural}")
        with ThreadPoolExecutor(WRITERS) as pool:
            list(pool.map(lambda pair: write(cluster, plural, *pair), changed))
    raise MigrationError(f"something keeps changing the {plural} back. Stop it: is it a GitOps tool, or cohortd?")


def move(cluster: Cluster, args: argparse.Namespace) -> None:
    cohortd = Controller(cluster, args.namespace, args.deployment, LEASE)
    cohortd.require_stoppable()
    swaps = plan_swaps(cluster, args.crds)
    for live, wanted in swaps:
        crds.put(cluster, wanted, dry_run=True)
        crds.require_room(wanted, [rewrite.for_kueue(obj) for obj in crds.objects_of(cluster, live)])
    if args.dry_run:
        print(f"No field would be lost. {len(swaps)} CRDs would be replaced.")
        return

    cohortd.scale_down()
    cohortd.wait_until_stopped(args.timeout)
    if swaps:
        command.back_up(args.backup_dir, "cohortd",
                        [obj for live, _ in swaps for obj in [live, *crds.objects_of(cluster, live)]])
    # All objects before any CRD, so that up to here cohortd can simply be started again.
    for live, wanted in swaps:
        rewrite_all(cluster, live, wanted)
    for _, wanted in swaps:
        print(f"Writing the CRD {wanted['metadata']['name']}")
        crds.put(cluster, wanted)
    # Last, so that new work is refused, rather than run with no queue, for as long as possible.
    webhook.empty(cluster)
    print("Done. Install Kueue now, and then uninstall cohortd.")


def main() -> int:
    parser = command.make_parser(__doc__, "cohortd-system", "cohortd")
    parser.add_argument("--crds", metavar="PATH", type=Path, required=True,
                        help="a file or folder that holds Kueue's CRDs: its release manifests, or the backup that "
                             "migrate_from_kueue.py wrote")
    return command.run(parser, move)


if __name__ == "__main__":
    sys.exit(main())
