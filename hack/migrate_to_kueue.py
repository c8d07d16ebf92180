#!/usr/bin/env python3
"""Makes a cluster that runs cohortd ready for Kueue. No CRD is deleted, and no pod is restarted.

It lists what would behave differently, and stops there unless that is accepted. Then it stops cohortd, writes a backup,
rewrites every object as Kueue wants it, replaces the CRDs in place with Kueue's, and switches cohortd's webhook off.
See docs/migration.md.
"""

import argparse
import contextlib
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from migration import command, crds, leaving_cohortd, rewrite, services, visibility, webhook
from migration.cluster import WRITERS, Cluster, Conflict, MigrationError, NotFound, Object
from migration.controller import Controller

LEASE = "cohortd"
PASSES = 5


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
        if losses := crds.find_losses(wanted, [new for _, new in pairs]):
            raise MigrationError("\n".join(losses))
        changed = [(old, new) for old, new in pairs if old != new]
        if not changed:
            return
        print(f"Rewriting {len(changed)} of {len(pairs)} {plural}")
        with ThreadPoolExecutor(WRITERS) as pool:
            list(pool.map(lambda pair: write(cluster, plural, *pair), changed))
    raise MigrationError(f"something keeps changing the {plural} back. Stop it: is it a GitOps tool, or cohortd?")


def find_changes(cluster: Cluster, workloads: list[Object], args: argparse.Namespace) -> services.Changes:
    return services.find_changes(cluster, workloads, {"kube-system", args.namespace, args.kueue_namespace})


def hand_over_services(cluster: Cluster, live: Object, wanted: Object, args: argparse.Namespace) -> None:
    """Given the CRDs of Workloads."""
    if changes := find_changes(cluster, crds.objects_of(cluster, live), args):
        webhook.empty(cluster)
        webhook.wait_until_not_called(cluster, changes.any(), args.timeout)
        services.hand_over(cluster, changes, args.timeout)
        rewrite_all(cluster, live, wanted)


def move(cluster: Cluster, args: argparse.Namespace) -> None:
    cohortd = Controller(cluster, args.namespace, args.deployment, LEASE)
    cohortd.require_stoppable()
    if visibility.find(cluster):
        raise MigrationError("first upgrade cohortd's release with --set visibility.enabled=false. Kueue's APIServices "
                             "have the same names, and helm uninstall would delete them")
    swaps = plan_swaps(cluster, args.crds)
    objects, losses = {}, []
    for live, wanted in swaps:
        crds.put(cluster, wanted, dry_run=True)
        found = objects[crds.kind_of(live)] = crds.objects_of(cluster, live)
        losses += crds.find_losses(wanted, list(map(rewrite.for_kueue, found)))
    if swaps:
        report = leaving_cohortd.preflight(cluster, cohortd, objects, args)
        if "Workload" in objects:
            services.check(find_changes(cluster, objects["Workload"], args), report)
        command.conclude(report, losses, args)
    else:
        print("None of the CRDs is cohortd's.")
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
    for live, wanted in swaps:
        if crds.kind_of(live) == "Workload":
            hand_over_services(cluster, live, wanted, args)
    for _, wanted in swaps:
        print(f"Writing the CRD {wanted['metadata']['name']}")
        crds.put(cluster, wanted)
    # Late, so that new work is refused, rather than run with no queue, for as long as possible.
    webhook.empty(cluster)
    print("Done. Install Kueue now, and then uninstall cohortd.")


def main() -> int:
    parser = command.make_parser(__doc__, "cohortd-system", "cohortd")
    parser.add_argument("--crds", metavar="PATH", type=Path, required=True,
                        help="a file or folder that holds Kueue's CRDs: its release manifests, or the backup that "
                             "migrate_from_kueue.py wrote")
    command.add_preflight_flags(parser)
    parser.add_argument("--kueue-namespace", metavar="NS", default="kueue-system",
                        help="where Kueue will run (default: %(default)s)")
    return command.run(parser, move)


if __name__ == "__main__":
    sys.exit(main())
