"""Shows a job going to the worker cluster that has idle GPUs, on three throwaway control planes."""

import signal
import sys
import tempfile
from pathlib import Path

from testbed import Controller, eventually, job_objects, jobs, objects, webhook
from testbed.fleet import GPU, Cluster, Fleet


def show(cluster: Cluster, *arguments: str) -> None:
    print(f"$ kubectl --context {cluster.name} {' '.join(arguments)}\n{cluster.plane.kubectl(*arguments)}", flush=True)


def idle_gpus(fleet: Fleet, name: str) -> list[str]:
    resources = fleet.manager.api.status("MultiKueueCluster", name).get("resources", [])
    return [resource["idle"] for resource in resources if resource["name"] == GPU]


def show_workers(fleet: Fleet, **idle: str) -> None:
    for name, amount in idle.items():
        eventually(lambda: idle_gpus(fleet, name), [amount], timeout=30)
    show(fleet.manager, "get", "multikueueclusters", "-o", "custom-columns=NAME:.metadata.name,NODES:.status.nodes,"
         f'IDLE-GPUS:.status.resources[?(@.name=="{GPU}")].idle')


def run(fleet: Fleet) -> None:
    manager, west = fleet.manager, fleet.workers[1]

    print("1. Both workers have quota for 8 GPUs, but those in the east are taken by a pod outside any queue.\n")
    show_workers(fleet, east="0", west="8")

    print("2. A Job for 4 GPUs is submitted to the manager, and runs in the west.\n")
    manager.api.create(job_objects.job("train", 2, {"cpu": 1, GPU: 2}))
    eventually(lambda: len(jobs.pod_names(west.api, "train")), 2, timeout=60)
    show(manager, "get", "workloads", "-o", "custom-columns=NAME:.metadata.name,WORKER:.status.clusterName")
    show(west, "get", "pods", "-o", "custom-columns=NAME:.metadata.name,PHASE:.status.phase,NODE:.spec.nodeName")
    show_workers(fleet, east="0", west="4")

    print("3. Its pods succeed. The result shows on the manager, and the worker is cleaned up.\n")
    for pod in jobs.pod_names(west.api, "train"):
        west.kubelet.finish(pod)
    eventually(lambda: manager.api.reason("Job", "train", "Complete")[0], "True", timeout=60)
    eventually(lambda: west.api.list("Job") + west.api.list("Workload"), [], timeout=60)
    show(manager, "get", "jobs")
    show_workers(fleet, east="0", west="8")


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    print("Starting a manager and two workers on loopback\n", flush=True)
    with tempfile.TemporaryDirectory() as logs, Fleet(Path(logs), "east", "west") as fleet:
        for worker in fleet.workers:
            worker.add_node(8)
            worker.create_queue(8)
        fleet.workers[0].api.create(objects.pod("squatter", {GPU: 8}, node="east-node"))
        fleet.connect(16, [worker.secret() for worker in fleet.workers])
        with Controller(fleet.kubeconfig, *webhook.flags(), log_path=Path(logs) / "manager.log"):
            webhook.wait_until_called(fleet.manager.api)
            fleet.wait_for_queues()
            run(fleet)
    print("All stopped and removed.")


if __name__ == "__main__":
    main()
