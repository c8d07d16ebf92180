"""Someone else's validating webhook on updates to Jobs, such as a policy engine's."""

import contextlib
import http.server
import json
import ssl
import threading
from base64 import b64encode
from typing import Callable, Iterator, Optional

from testbed import job_objects, kinds, objects
from testbed.client import Object
from testbed.control_plane import ControlPlane
from testbed.waiting import eventually

KIND = "ValidatingWebhookConfiguration"
PROBE = "webhook-probe"

Judge = Callable[[Object, Object], Optional[str]]  # given the old Job and the new one, returns why it refuses


@contextlib.contextmanager
def on_jobs(plane: ControlPlane, judge: Judge) -> Iterator[None]:
    was_called = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request = review.pop("request")
            was_called.set()
            refusal = None if request["name"] == PROBE else judge(request["oldObject"], request["object"])
            review["response"] = {"uid": request["uid"], "allowed": not refusal, "status": {"message": refusal}}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(review).encode())

        def log_message(self, *_: object) -> None:
            pass

    def is_called() -> bool:
        was_called.clear()
        plane.client.request("PATCH", kinds.path("Job", PROBE), {"spec": {"parallelism": 1}}, query={"dryRun": "All"},
                             content_type="application/merge-patch+json")
        return was_called.is_set()

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*plane.ca.issue_server())
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        plane.client.create_all(job_objects.job(PROBE, 0, queue=None, suspend=True), _registration(plane, server))
        try:
            eventually(is_called, what="the API server to call the webhook")
            yield
        finally:
            plane.client.delete(KIND, "other")
            eventually(is_called, False, what="the API server to forget the webhook")
            server.shutdown()


def _registration(plane: ControlPlane, server: http.server.HTTPServer) -> Object:
    return objects.manifest(KIND, "other", webhooks=[{
        "name": "other.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None", "timeoutSeconds": 10,
        "rules": [{"apiGroups": ["batch"], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["jobs"]}],
        "clientConfig": {"url": f"https://127.0.0.1:{server.server_port}",
                         "caBundle": b64encode(plane.ca.certificate.read_bytes()).decode()}}])
