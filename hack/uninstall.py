#!/usr/bin/env python3
"""Stops cohortd and releases everything that it holds. No job, CRD or object of Kueue's kinds is deleted.

It deletes the webhook configuration and the APIServices, and takes cohortd's finalizers and scheduling gates off.
Gated pods then start, whatever their quota. See docs/install.md.
"""

import argparse
import contextlib
import copy
import functools
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Callable, NamedTuple

from migration import command, crds, suspendable, visibility, webhook
from migration.cluster import Cluster, Conflict, MigrationError, NotFound, Object
from migration.controller import Controller

LEASE = "cohortd"
KUEUE_API = f"/apis/{crds.GROUP}/{crds.VERSION}"
QUEUE_LABEL = f"{crds.GROUP}/queue-name"
MANAGED_LABEL = f"{crds.GROUP}/managed"
GATES = {f"{crds.GROUP}/admission", f"{crds.GROUP}/topology"}  # the second is inherited from Kueue
MULTIKUEUE = f"{crds.GROUP}/multikueue"
FINALIZERS = {f"{crds.GROUP}/resource-in-use", f"{crds.GROUP}/managed"}  # the second is inherited from Kueue
WRITERS = 8


class Release(NamedTuple):
    api: str
    plural: str
    edit: Callable[[Object], None]
    selector: str = ""


def drop_finalizers(obj: Object) -> None:
    if "finalizers" in obj["metadata"]:
        obj["metadata"]["finalizers"] = [name for name in obj["metadata"]["finalizers"] if name not in FINALIZERS]


def release_pod(pod: Object) -> None:
    drop_finalizers(pod)
    if "schedulingGates" in pod["spec"]:
        pod["spec"]["schedulingGates"] = [gate for gate in pod["spec"]["schedulingGates"] if gate["name"] not in GATES]


def unsuspend(kind: suspendable.Kind, parents: set[str], is_active: dict[str, bool], job: Object) -> None:
    """Not a job that was stopped on purpose, that only MultiKueue may run, or that its parent starts."""
    metadata = job["metadata"]
    is_queued = is_active.get(metadata["uid"], QUEUE_LABEL in metadata.get("labels", {}))
    owners = metadata.get("ownerReferences", [])
    follows = any(owner["kind"] in parents or is_active.get(owner["uid"]) is False for owner in owners)
    if (is_queued and not follows and suspendable.read(job, kind.suspend)
            and suspendable.read(job, kind.managed_by) != MULTIKUEUE):
        suspendable.resume(job, kind)


def list_all(cluster: Cluster, api: str, plural: str, selector: str = "") -> list[Object]:
    try:
        return cluster.items(f"{api}/{plural}", labelSelector=selector)
    except NotFound:  # it has no CRD
        return []


def plan(cluster: Cluster, unsuspends: bool) -> list[Release]:
    releases = [Release(KUEUE_API, plural, drop_finalizers)
                for plural in ("workloads", "clusterqueues", "resourceflavors", "topologies", "admissionchecks")]
    releases.append(Release("/api/v1", "pods", release_pod, MANAGED_LABEL))
    if unsuspends:
        is_active = {owner["uid"]: workload["spec"].get("active") is not False
                     for workload in list_all(cluster, KUEUE_API, "workloads")
                     for owner in workload["metadata"].get("ownerReferences", [])}
        kinds = suspendable.all_kinds(cluster)
        parents = {kind.name for kind in kinds} - {"RayService"}  # KubeRay does not resume its cluster
        releases += [Release(f"/apis/{kind.api_version}", kind.plural,
                             functools.partial(unsuspend, kind, parents, is_active)) for kind in kinds]
    return releases


def find_held(cluster: Cluster, release: Release) -> list[Object]:
    """The objects that need a change, with that change made."""
    held = []
    for obj in list_all(cluster, release.api, release.plural, release.selector):
        before = copy.deepcopy(obj)
        release.edit(obj)
        if obj != before:
            held.append(obj)
    return held


def write(cluster: Cluster, release: Release, obj: Object) -> None:
    metadata = obj["metadata"]
    scope = f"namespaces/{metadata['namespace']}/" if "namespace" in metadata else ""
    try:
        with contextlib.suppress(Conflict, NotFound):  # the next pass looks at it again
            cluster.replace(f"{release.api}/{scope}{release.plural}/{metadata['name']}", obj)
    except MigrationError as error:
        # An API server goes on calling a deleted webhook for a moment.
        if not re.search(r'failed calling webhook "[a-z.]*queue\.cohortd\.io"', str(error)):
            raise


def release_all(cluster: Cluster, release: Release, timeout: float) -> None:
    """Ends only once it has read every object and found nothing left to do."""
    held = find_held(cluster, release)
    deadline = None
    while held:
        print(f"Releasing {len(held)} {release.plural}")
        with ThreadPoolExecutor(WRITERS) as pool:
            list(pool.map(functools.partial(write, cluster, release), held))
        deadline = deadline or time.monotonic() + timeout
        held = find_held(cluster, release)
        if held and time.monotonic() >= deadline:
            raise MigrationError(f"something keeps holding the {release.plural}. Does cohortd still run somewhere?")


def uninstall(cluster: Cluster, args: argparse.Namespace) -> None:
    workloads = crds.find(cluster, f"workloads.{crds.GROUP}")
    if workloads and not crds.is_cohortds(workloads):
        raise MigrationError("the CRDs are Kueue's, and so are the finalizers and gates. There is nothing to release")
    cohortd = Controller(cluster, args.namespace, args.deployment, LEASE)
    cohortd.require_stoppable()
    if args.dry_run:
        counts = [f"{len(held)} {release.plural}" for release in plan(cluster, args.unsuspend)
                  if (held := find_held(cluster, release))]
        print(f"These would be released: {', '.join(counts) or 'nothing'}.")
        return

    cohortd.scale_down()
    cohortd.wait_until_stopped(args.timeout)
    webhook.delete(cluster)
    visibility.delete(cluster)
    for release in plan(cluster, args.unsuspend):
        release_all(cluster, release, args.timeout)
    if args.unsuspend and cluster.find(suspendable.SETTINGS):  # until then, it says which kinds can wait
        cluster.delete(suspendable.SETTINGS)
    print("Done. Now remove cohortd itself, with helm uninstall or kubectl delete.")


def main() -> int:
    parser = command.make_parser(__doc__, "cohortd-system", "cohortd", backs_up=False)
    parser.add_argument("--unsuspend", action="store_true", help="also start the jobs that wait in a queue")
    return command.run(parser, uninstall)


if __name__ == "__main__":
    sys.exit(main())
