"""cohortd's webhook configuration. It outlives cohortd, and then refuses all work that has the queue label."""

from migration.cluster import Cluster

PATH = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/cohortd"


def empty(cluster: Cluster) -> None:
    """Leaves it as the chart ships it, so that a cohortd that is started again can fill it in."""
    configuration = cluster.find(PATH)
    if configuration and configuration.get("webhooks"):
        print("Emptying the MutatingWebhookConfiguration cohortd")
        cluster.replace(PATH, {**configuration, "webhooks": []})


def delete(cluster: Cluster) -> None:
    if cluster.find(PATH):
        print("Deleting the MutatingWebhookConfiguration cohortd")
        cluster.delete(PATH)
