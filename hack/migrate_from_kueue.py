#!/usr/bin/env python3
"""Makes a cluster that runs Kueue ready for cohortd. No CRD is deleted, and no object is changed.

It lists what would behave differently, and stops there unless that is accepted. Then it writes a backup, stops Kueue,
deletes its webhook configurations and APIServices, and replaces its CRDs in place. See docs/migration.md.
"""

import argparse
import json
import re
import shlex
import sys
from pathlib import Path

from migration import command, crds, leaving_kueue, visibility
from migration.cluster import Cluster, MigrationError, Object
from migration.controller import Controller

KUEUE_LEASE = f"c1f6bfd2.{crds.GROUP}"
KUEUE_PATH = re.compile(r"/(mutate|validate)-kueue-x-k8s-io-v\w+-\w+$")
WEBHOOK_COLLECTIONS = [f"/apis/admissionregistration.k8s.io/v1/{kind}webhookconfigurations"
                       for kind in ("mutating", "validating")]
NEXT_STEPS = """\
Done. Install cohortd now, or upgrade it from shadow mode.
Do not run `helm uninstall` or `kubectl delete -f` on Kueue: either can delete the CRDs, and every object with them."""


def service_namespace(client_config: Object) -> str:
    return str((client_config.get("service") or {}).get("namespace", ""))


def is_kueues_webhook(webhook: Object, namespace: str) -> bool:
    """A policy engine may watch the same kinds, but it is served from somewhere else, and under other paths."""
    client = webhook["clientConfig"]
    is_served_by_kueue = service_namespace(client) == namespace or KUEUE_PATH.search(client.get("url", ""))
    return bool(is_served_by_kueue and any(crds.GROUP in rule["apiGroups"] for rule in webhook.get("rules", [])))


def find_hooks(cluster: Cluster, namespace: str) -> dict[str, Object]:
    """By path, all that sends requests to Kueue. With Kueue stopped, they would block pods and namespace deletion."""
    hooks = {f"{collection}/{obj['metadata']['name']}": obj
             for collection in WEBHOOK_COLLECTIONS for obj in cluster.items(collection)
             if any(is_kueues_webhook(webhook, namespace) for webhook in obj.get("webhooks", []))}
    hooks.update({f"{visibility.PATH}/{obj['metadata']['name']}": obj for obj in cluster.items(visibility.PATH)
                  if obj["spec"].get("group") == f"visibility.{crds.GROUP}" and service_namespace(obj["spec"])
                  and not visibility.is_cohortds(obj)})
    return hooks


def require_kueue_in(namespace: str, crd: Object) -> None:
    actual = service_namespace(crd["spec"].get("conversion", {}).get("webhook", {}).get("clientConfig", {}))
    if actual not in ("", namespace):
        raise MigrationError(f"Kueue's webhooks are served from {actual}: pass --namespace {actual}")


def save_values(folder: Path, configuration: Object) -> Path:
    """The chart's values that give cohortd this Configuration."""
    path = folder / "cohortd-values.yaml"
    try:
        path.touch(mode=0o600)
        path.write_text(json.dumps({"config": configuration}, indent=2) + "\n")
    except OSError as error:
        raise MigrationError(f"cannot write {path}: {error.strerror}") from None
    return path


def move(cluster: Cluster, args: argparse.Namespace) -> None:
    kueue = Controller(cluster, args.namespace, args.deployment, KUEUE_LEASE)
    kueue.require_stoppable()
    hooks = find_hooks(cluster, args.namespace)
    swaps = [crds.Swap(crds.find(cluster, name), ours) for name, ours in crds.read(cluster, command.OUR_CRDS).items()]
    swaps = [swap for swap in swaps if not swap.live or not crds.is_cohortds(swap.live)]

    # Read while Kueue runs: objects that are stored at an older version need its conversion webhook.
    saved, objects, losses = list(hooks.values()), {}, []
    for live, wanted in swaps:
        crds.put(cluster, wanted, dry_run=True)
        if live:
            require_kueue_in(args.namespace, live)
            found = objects[crds.kind_of(live)] = crds.objects_of(cluster, live)
            losses += crds.find_losses(wanted, found)
            saved += [live, *found]
    flags, configuration = [], None
    if swaps:
        report = leaving_kueue.preflight(cluster, kueue, objects, list(hooks.values()), args)
        command.conclude(report, losses, args)
        flags, configuration = report.flags, report.configuration
    else:
        print("The CRDs are cohortd's already.")
    if args.dry_run:
        print(f"No field would be lost. {len(swaps)} CRDs would be written, and these deleted: "
              f"{', '.join(map(crds.describe, hooks.values())) or 'nothing'}.")
        return

    if saved:
        command.back_up(args.backup_dir, "kueue", saved)
    values = save_values(args.backup_dir, configuration) if configuration else None
    kueue.scale_down()
    for path, hook in hooks.items():
        print(f"Deleting {crds.describe(hook)}")
        cluster.delete(path)
    kueue.wait_until_stopped(args.timeout)
    for _, wanted in swaps:
        print(f"Writing the CRD {wanted['metadata']['name']}")
        crds.put(cluster, wanted)
    print(NEXT_STEPS)
    if values:
        print(f"To keep all of Kueue's settings, add --values {shlex.quote(str(values))} to the helm command.")
    if flags:
        print(f"To keep only those that have flags, add --set 'extraArgs={{{','.join(flags)}}}' instead.")


def main() -> int:
    parser = command.make_parser(__doc__, "kueue-system", "kueue-controller-manager")
    command.add_preflight_flags(parser)
    parser.add_argument("--kueue-config", metavar="FILE", type=Path,
                        help="Kueue's Configuration (default: the file that its Deployment mounts from a ConfigMap)")
    parser.add_argument("--cohortd-namespace", metavar="NS", default="cohortd-system",
                        help="where cohortd will run (default: %(default)s)")
    return command.run(parser, move)


if __name__ == "__main__":
    sys.exit(main())
