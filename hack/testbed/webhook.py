"""Runs cohortd's webhook on loopback, and waits for the API server, which learns of it through a watch."""

from testbed import objects
from testbed.client import ApiError, Client, NotFound
from testbed.control_plane import free_port
from testbed.waiting import eventually

KIND = "MutatingWebhookConfiguration"
NAME = "cohortd"


def flags(port: int = 0) -> list[str]:
    """For cohortd, on a free port unless one is given."""
    address = f"127.0.0.1:{port or free_port()}"
    return ["--webhook", address, "--webhook-url", f"https://{address}"]


def probe(api: Client) -> str:
    """What becomes of a labelled pod in a dry run: "gated", "untouched", or the reason for a refusal."""
    try:
        pod = api.create(objects.pod("webhook-probe", {}, queue="probe"), dryRun="All")
    except ApiError as error:
        return error.message
    return "gated" if pod["spec"].get("schedulingGates") else "untouched"


def wait_until_called(api: Client) -> None:
    eventually(lambda: probe(api), "gated", timeout=30, what="the API server to call the webhook")


def unregister(api: Client) -> None:
    """Empties the configuration, as the chart ships it. Stop cohortd first, or it fills it in again."""
    try:
        api.patch(KIND, NAME, {"webhooks": None})
    except NotFound:
        return
    eventually(lambda: probe(api), "untouched", timeout=30, what="the API server to forget the webhook")
