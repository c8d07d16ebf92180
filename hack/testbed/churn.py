"""A small company and seeded random changes to it, all of the kinds that truth.py can judge."""

import itertools
import random

from testbed import objects
from testbed.client import Client, Object

TEAMS = ["team-a", "team-b", "team-c"]
NODES = [f"node-{index}" for index in range(4)]
POOLS = ["spot", "reserved"]
# "division" never exists, so it is an implicit root.
PARENTS = ["company", "company", "department", "division"]


class Churn:
    def __init__(self, api: Client, seed: int) -> None:
        """Creates the company, with a few pods."""
        self._api = api
        self._random = random.Random(seed)
        self._names = (f"pod-{index}" for index in itertools.count())
        self._pods: list[Object] = []
        api.create_all(*(objects.resource_flavor(pool, {"pool": pool}) for pool in POOLS),
                       *(objects.node(name, {"cpu": 12, "memory": "32Gi"}, labels={"pool": pool})
                         for name, pool in zip(NODES, itertools.cycle(POOLS))),
                       objects.cohort("company"), objects.cohort("department", self._quotas(), parent="company"))
        for team in TEAMS:
            api.create_all(objects.namespace(team, cohort=team), self._team(team),
                           objects.cluster_queue(f"{team}-queue", self._quotas(), cohort=team),
                           objects.local_queue("queue", f"{team}-queue", namespace=team))
        for _ in range(12):
            self.add_pod()

    def step(self, count: int = 1) -> None:
        changes = [self.add_pod, self.add_pod, self.add_pod, self.delete_pod, self.finish_pod, self.terminate_pod,
                   self.change_node, self.relabel_namespace, self.change_team, self.replace_team]
        for _ in range(count):
            self._random.choice(changes)()

    def add_pod(self) -> None:
        choice = self._random.choice
        requests = {"cpu": f"{self._random.randrange(100, 3000)}m", "memory": f"{self._random.randrange(1, 5)}Gi"}
        pod = objects.pod(next(self._names), requests, namespace=choice(TEAMS), node=choice([*NODES, *NODES, None]),
                          queue=choice(["queue", None]))
        self._pods.append(self._api.create(pod)["metadata"])

    def delete_pod(self) -> None:
        self._api.delete("Pod", *self._take_pod())

    def terminate_pod(self) -> None:
        self._api.delete("Pod", *self._take_pod(), grace_seconds=3600)

    def finish_pod(self) -> None:
        name, namespace = self._take_pod()
        self._api.patch_status("Pod", name, {"phase": self._random.choice(["Succeeded", "Failed"])}, namespace)

    def change_node(self) -> None:
        name = self._random.choice(NODES)
        self._api.patch("Node", name, {"metadata": {"labels": {"pool": self._random.choice([*POOLS, *POOLS, "none"])}}})
        self._api.patch_status("Node", name, {"conditions": [objects.node_ready(self._random.random() < 0.8)]})

    def relabel_namespace(self) -> None:
        labels = {objects.COHORT_LABEL: self._random.choice([*TEAMS, "department", None])}
        self._api.patch("Namespace", self._random.choice(TEAMS), {"metadata": {"labels": labels}})

    def change_team(self) -> None:
        team = self._random.choice(TEAMS)
        self._api.patch("Cohort", team, {"spec": self._team(team)["spec"]})

    def replace_team(self) -> None:
        """The same name, with a new UID."""
        team = self._random.choice(TEAMS)
        self._api.delete("Cohort", team)
        self._api.create(self._team(team))

    def _take_pod(self) -> tuple[str, str]:
        if not self._pods:
            self.add_pod()
        pod = self._pods.pop(self._random.randrange(len(self._pods)))
        return pod["name"], pod["namespace"]

    def _team(self, name: str) -> Object:
        return objects.cohort(name, self._quotas(), parent=self._random.choice(PARENTS))

    def _quotas(self) -> objects.Quotas:
        return {pool: {"cpu": self._cpu_quota(), "memory": f"{self._random.randrange(8)}Gi"}
                for pool in self._random.sample(POOLS, self._random.randint(1, len(POOLS)))}

    def _cpu_quota(self) -> Object:
        nominal = self._random.randrange(6)
        return objects.quota(nominal, borrow=self._random.choice([None, None, 0, 2]),
                             lend=self._random.choice([None, None, 0, nominal // 2]))
