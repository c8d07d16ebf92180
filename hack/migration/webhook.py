"""cohortd's webhook configuration. It outlives cohortd, and then refuses all work that has the queue label."""

import time

from migration.cluster import Cluster, MigrationError, Object, path_of

PATH = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/cohortd"


def empty(cluster: Cluster) -> None:
    """Leaves it as the chart ships it, so that a cohortd that is started again can fill it in."""
    configuration = cluster.find(PATH)
    if configuration and configuration.get("webhooks"):
        print("Emptying the MutatingWebhookConfiguration cohortd")
        cluster.replace(PATH, {**configuration, "webhooks": []})


def wait_until_not_called(cluster: Cluster, labelled: Object, timeout: float) -> None:
    """The API server learns of a change through a watch. Tries a dry run on an object that has the queue label."""
    deadline, path = time.monotonic() + timeout, path_of(labelled)
    while obj := cluster.find(path):
        try:
            cluster.replace(f"{path}?dryRun=All", obj)
            return
        except MigrationError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.2)


def delete(cluster: Cluster) -> None:
    if cluster.find(PATH):
        print("Deleting the MutatingWebhookConfiguration cohortd")
        cluster.delete(PATH)
