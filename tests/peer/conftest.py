"""Tests beside a real Kueue: `make test-peer PEER='command' PEER_CRDS=DIR`. See docs/migration.md."""

import pytest

from testbed import peer


@pytest.fixture(scope="session")
def release():
    try:
        return peer.release_from_environment()
    except ValueError as error:
        pytest.exit(str(error), returncode=pytest.ExitCode.USAGE_ERROR)
