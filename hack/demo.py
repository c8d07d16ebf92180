"""Runs cohortd and examples/ on a local control plane. Your own kubeconfig and cluster are never touched."""

import argparse
import contextlib
import io
import shlex
import signal
import sys
import time
from pathlib import Path
from typing import Iterator, Optional

from testbed import (Client, Controller, ControlPlane, day, eventually, identity, jobs, objects, paths, racks,
                     visibility, webhook)
from testbed.background import Background
from testbed.kubelet import Kubelet
from testbed.plugin import Plugin

EXAMPLES = paths.ROOT / "examples"
UP_DIR = paths.cache_dir() / "up"
UP_KUBECONFIG = UP_DIR / "kubeconfig"
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextlib.contextmanager
def example_plane() -> Iterator[tuple[ControlPlane, Kubelet]]:
    paths.cohortd()  # if it is not built, say so before the slow part
    print("Starting a Kubernetes control plane on loopback, then: kubectl apply -f crds/")
    with ControlPlane(controller_manager=True, scheduler=True, audit_log=False) as plane, \
            Kubelet(plane.client) as kubelet:
        print("Loading examples/: a company with three teams, on two CPU nodes and three GPU nodes")
        plane.kubectl("apply", "-f", str(EXAMPLES), "-f", str(EXAMPLES / "fake-nodes"))
        yield plane, kubelet


@contextlib.contextmanager
def running_controller(plane: ControlPlane, kubeconfig: Path, flags: list[str]) -> Iterator[Controller]:
    with Controller(kubeconfig, *flags, log_path=plane.dir / "cohortd.log") as controller:
        controller.wait_ready()
        controller.wait_for_log("webhook registered")
        webhook.wait_until_called(plane.client)
        yield controller


@contextlib.contextmanager
def example_cluster() -> Iterator[tuple[ControlPlane, Controller, Kubelet]]:
    with example_plane() as (plane, kubelet):
        print("Starting cohortd")
        with running_controller(plane, identity.controller_kubeconfig(plane), webhook.flags()) as controller:
            yield plane, controller, kubelet


@contextlib.contextmanager
def busy_cluster() -> Iterator[tuple[ControlPlane, Controller]]:
    """The examples, and beside them a lab in the middle of its day."""
    with example_plane() as (plane, _):
        kubeconfig = identity.controller_kubeconfig(plane)
        print("Starting cohortd, with a made-up day's work for five more teams on 192 GPUs")
        day.prepare(plane.client)
        with running_controller(plane, kubeconfig, webhook.flags()):
            day.submit(plane.client, day.EARLIER)
        day.backdate(plane, day.EARLIER)
        with visibility.registered(plane) as port, \
                running_controller(plane, kubeconfig, visibility.flags(port)) as controller:
            day.submit(plane.client, day.LATELY)
            visibility.wait_until_served(plane.client)
            yield plane, controller


def run_pod(api: Client, team: str, name: str, node: str, *, cpu: int, gpus: int = 0,
            queue: Optional[str] = None) -> None:
    requests: objects.Resources = {"cpu": cpu, "memory": f"{4 * cpu}Gi", **({objects.GPU: gpus} if gpus else {})}
    api.create(objects.pod(name, requests, namespace=team, node=node, queue=queue, phase="Running"))


def show_cohorts(plane: ControlPlane, controller: Controller, **expected: tuple[str, str]) -> None:
    """Prints the table once each cohort has the expected state and CPU column."""
    def columns() -> dict[str, tuple[str, str]]:
        controller.require_running()
        summaries = {name: plane.client.status("Cohort", name)["summary"] for name in expected}
        return {name: (summary["state"], summary["cpu"]) for name, summary in summaries.items()}

    try:
        eventually(columns, expected, what="the cohorts' status")
    except AssertionError as error:
        raise RuntimeError(f"{error}\ncohortd's log:\n{controller.log()}") from None
    print(f"\n$ kubectl get cohorts\n{plane.kubectl('get', 'cohorts')}", end="")


def submit(plane: ControlPlane, name: str, folder: str = "jobs") -> None:
    print(f"$ kubectl create -f examples/{folder}/{name}.yaml")
    plane.kubectl("create", "-f", str(EXAMPLES / folder / f"{name}.yaml"))


def show_jobs(plane: ControlPlane, **running_pods: int) -> None:
    """Prints the table once each Job has that many pods ready."""
    def ready() -> dict[str, int]:
        return {name: plane.client.status("Job", name, "analytics")["ready"] for name in running_pods}

    eventually(ready, running_pods, timeout=jobs.TIMEOUT, what="the Jobs' pods")
    columns = "NAME:.metadata.name,SUSPENDED:.spec.suspend,READY:.status.ready,SUCCEEDED:.status.succeeded"
    table = plane.kubectl("get", "jobs", "-n", "analytics", "-o", f"custom-columns={columns}")
    print(f"\n{table}", end="")


def demo_jobs(plane: ControlPlane, controller: Controller, kubelet: Kubelet) -> None:
    api = plane.client

    print("\n4. Analytics queues two real Jobs of 64 CPUs. One borrows all that is idle, and the other waits.")
    submit(plane, "backfill")
    jobs.expect_workloads(api, backfill="Admitted")
    submit(plane, "reindex")
    why = jobs.expect_event(api, "Job", "reindex", "WaitingForQuota")
    show_jobs(plane, backfill=8, reindex=0)
    print(f"\nreindex waits: {why}")
    show_cohorts(plane, controller, company=("OK", "128/128"), analytics=("Borrowing", "76/48"))

    print("\n5. A lender returns: the reports queue wants its 16 CPUs, so backfill is preempted.")
    submit(plane, "quarterly")
    show_jobs(plane, backfill=0, reindex=0, quarterly=2)
    print(f"\nbackfill was stopped: {jobs.expect_event(api, 'Job', 'backfill', 'Stopped')}")
    show_cohorts(plane, controller, company=("OK", "80/128"), analytics=("OK", "28/48"))

    print("\n6. The report finishes, and backfill resumes.")
    for pod in jobs.pod_names(api, "quarterly"):
        kubelet.finish(pod, "analytics")
    show_jobs(plane, backfill=8, reindex=0, quarterly=0)


def demo_gang(plane: ControlPlane) -> None:
    api = plane.client

    print("\n7. Two racks of H100 nodes arrive, and a training Job asks for 24 GPUs in one rack.")
    for rack, size in (("r1", 2), ("r2", 3)):
        labels = {"example.com/accelerator": "h100", racks.RACK: rack}
        api.create_all(*(objects.node(f"{rack}-n{number + 1}", {objects.GPU: 8}, labels=labels)
                         for number in range(size)))
    submit(plane, "quota", "racks")
    submit(plane, "training", "racks")
    nodes = eventually(lambda: racks.nodes_by_rank(api, "training", "default"), lambda found: len(found) == 3,
                       timeout=jobs.TIMEOUT, what="the gang's pods")
    print(f"\nIts pods run in rank order on {', '.join(nodes)}.")
    print(f"\n$ kubectl cohort topology\n{Plugin(plane.admin_kubeconfig).text('topology')}", end="")


def demo_time(plane: ControlPlane) -> None:
    api, plugin = plane.client, Plugin(plane.admin_kubeconfig)

    print("\n8. A lab has 8 GPUs and backfill. pretrain needs them all, and is promised the end of finetune.")
    api.create(objects.node("lab-1", {objects.GPU: 8}, labels={"example.com/accelerator": "l4"}))
    submit(plane, "quota", "time")
    for name, state in (("finetune", "Admitted"), ("pretrain", "WaitingForQuota"), ("sweep", "WaitingForQuota"),
                        ("evaluate", "Admitted")):
        submit(plane, name, "time")
        jobs.expect_workloads(api, **{name: state})
    print("\nevaluate ends before then, so it has started. sweep would delay pretrain, so it waits.")
    print(f"\n$ kubectl cohort queue lab\n{plugin.text('queue', 'lab')}", end="")


def demo() -> None:
    with example_cluster() as (plane, controller, kubelet):
        api = plane.client

        print("\n1. Each team runs within its own quota.")
        run_pod(api, "research", "train-1", "gpu-1", cpu=16, gpus=8)
        run_pod(api, "research", "train-2", "gpu-2", cpu=8, gpus=4)
        run_pod(api, "serving", "inference", "gpu-3", cpu=8, gpus=2)
        run_pod(api, "analytics", "nightly", "cpu-1", cpu=12, queue="etl")
        show_cohorts(plane, controller, company=("OK", "44/128"), analytics=("OK", "12/48"),
                     research=("OK", "24/48"), serving=("OK", "8/32"))

        print("\n2. Research starts a pod with 6 more GPUs, and borrows 2 of them from serving.")
        run_pod(api, "research", "train-3", "gpu-3", cpu=12, gpus=6)
        show_cohorts(plane, controller, company=("OK", "56/128"), research=("Borrowing", "36/48"),
                     serving=("Lending", "8/32"))

        print("\n3. Research takes 4 more. That makes 6 borrowed, and its borrowingLimit is 4.")
        run_pod(api, "research", "train-4", "gpu-2", cpu=8, gpus=4)
        show_cohorts(plane, controller, company=("OK", "64/128"), research=("OverLimit", "44/48"),
                     serving=("Lending", "8/32"))
        broken = api.condition("Cohort", "research", "WithinLimits")
        print(f"\nresearch has WithinLimits={broken['status']}, {broken['reason']}: {broken['message']}")
        demo_jobs(plane, controller, kubelet)
        demo_gang(plane)
        demo_time(plane)
    print("\nAll stopped and removed. `make up` keeps such a cluster for you to try things in.")


def serve() -> None:
    try:
        with busy_cluster() as (plane, controller):
            print(f"The logs of cohortd and the control plane are in {plane.dir}")
            UP_KUBECONFIG.symlink_to(plane.admin_kubeconfig)
            while True:
                controller.require_running()
                time.sleep(1)
    finally:
        UP_KUBECONFIG.unlink(missing_ok=True)


def up() -> None:
    background = Background(UP_DIR)
    if not background.is_running():
        UP_KUBECONFIG.unlink(missing_ok=True)
    server = background.start([sys.executable, __file__, "serve"])
    try:
        eventually(lambda: UP_KUBECONFIG.exists() or not background.is_running(), timeout=240, what="the cluster")
    except BaseException:
        if server:
            background.stop()
        raise
    if not background.is_running():
        raise RuntimeError(f"the cluster did not start:\n{background.log_path.read_text()}")
    print(background.log_path.read_text() if server else "The cluster is up already.\n", end="")
    print("Its pods show as Running, but run nothing and never finish. `make down` removes it. To use it:\n")
    print(f"export KUBECONFIG={shlex.quote(str(UP_KUBECONFIG))}")
    print(f"export KUBECACHEDIR={shlex.quote(str(UP_KUBECONFIG.resolve().with_name('kubectl-cache')))}")
    print(f"{shlex.quote(str(Plugin().binary))} ui")
    print(f"{shlex.quote(paths.tool('kubectl'))} get cohorts")
    print(f"{shlex.quote(paths.tool('kubectl'))} create -f {shlex.quote(str(EXAMPLES / 'jobs'))}")


def down() -> None:
    stopped = Background(UP_DIR).stop()
    UP_KUBECONFIG.unlink(missing_ok=True)
    print("The cluster is removed. Now run: unset KUBECONFIG KUBECACHEDIR" if stopped else "No cluster is up.")


def unwind(number: int, _frame: object) -> None:
    """Leaves through every `with`, and lets no second Ctrl-C cut that short."""
    for stop_signal in STOP_SIGNALS:
        signal.signal(stop_signal, signal.SIG_IGN)
    sys.exit(128 + number)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="{demo,up,down}")
    commands.add_parser("demo", help="show teams borrow and Jobs queue, then clean up").set_defaults(run=demo)
    commands.add_parser("up", help="start such a cluster and leave it running").set_defaults(run=up)
    commands.add_parser("down", help="remove the cluster that up started").set_defaults(run=down)
    commands.add_parser("serve").set_defaults(run=serve)  # what `up` leaves running
    args = parser.parse_args()

    assert isinstance(sys.stdout, io.TextIOWrapper)
    sys.stdout.reconfigure(line_buffering=True)
    for stop_signal in STOP_SIGNALS:
        signal.signal(stop_signal, unwind)
    try:
        args.run()
    except (AssertionError, FileNotFoundError, RuntimeError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
