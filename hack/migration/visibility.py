"""cohortd's APIServices. While cohortd is stopped, they keep every namespace from being deleted."""

from migration.cluster import Cluster, Object

PATH = "/apis/apiregistration.k8s.io/v1/apiservices"
LABEL, NAME = "app.kubernetes.io/name", "cohortd"


def is_cohortds(api_service: Object) -> bool:
    return bool(api_service["metadata"].get("labels", {}).get(LABEL) == NAME)


def find(cluster: Cluster) -> list[str]:
    return [obj["metadata"]["name"] for obj in cluster.items(PATH) if is_cohortds(obj)]


def delete(cluster: Cluster) -> None:
    for name in find(cluster):
        print(f"Deleting the APIService {name}")
        cluster.delete(f"{PATH}/{name}")
