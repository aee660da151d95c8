import pytest
import warpset as ws
from support import Server, optional

if hypothesis := optional("hypothesis"):
    settings = hypothesis.settings
    settings.register_profile(
        "quick",
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=100,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    # pytest --hypothesis-profile thorough
    settings.register_profile(
        "thorough", settings.get_profile("quick"), derandomize=False, max_examples=1000
    )
    settings.load_profile("quick")


@pytest.fixture(scope="session")
def server():
    with Server() as running:
        yield running


@pytest.fixture
def c(server):
    """A client of a server with no resident arrays."""
    with ws.connect(server.address, timeout=120) as client:
        yield client
        for name in client:
            del client[name]
