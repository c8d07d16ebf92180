"""What it takes to do no more than fetch lists: with curl, side by side, in the pages that controllers ask for."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from typing import Sequence
from urllib.parse import urlencode

from testbed import ControlPlane, kinds

PAGE = 500
_CONTINUE = re.compile(rb'"continue":"([^"]+)"')


def download(plane: ControlPlane, of_kinds: Sequence[str]) -> tuple[float, float]:
    """Returns the seconds of the slowest list, and the MiB of all. Starting curl and connecting do not count."""
    with ThreadPoolExecutor(len(of_kinds)) as pool:
        seconds, sizes = zip(*pool.map(lambda kind: _list(plane, kind), of_kinds))
    return max(seconds), sum(sizes) / 2**20


def _list(plane: ControlPlane, kind: str) -> tuple[float, int]:
    page = plane.dir / f"{kind}.page"
    seconds, size, query = 0.0, 0, {"limit": str(PAGE)}
    while True:
        times = subprocess.run(
            ["curl", "--disable", "--silent", "--show-error", "--fail", "--noproxy", "*", "--http1.1",
             "--user-agent", "bench",  # the API server indents its JSON for curl's own
             "--cacert", str(plane.ca.certificate), "--header", "@-", "--output", str(page),
             "--write-out", "%{time_pretransfer} %{time_total}", f"{plane.url}{kinds.path(kind)}?{urlencode(query)}"],
            input=f"Authorization: Bearer {plane.admin_token}", stdout=subprocess.PIPE, text=True, check=True).stdout
        connected, finished = map(float, times.split())
        text = page.read_bytes()
        seconds, size = seconds + finished - connected, size + len(text)
        token = _CONTINUE.search(text)
        if not token:
            return seconds, size
        query["continue"] = token[1].decode()
