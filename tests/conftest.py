"""Real services for the tests, and a clean environment for each."""

import os
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

from qingyu.local.kafka_server import LocalKafka, kafka_jars
from qingyu.local.programs import ServiceUnavailable, free_port
from qingyu.local.redis_server import LocalRedis
from stream.cluster import Cluster

CACHE = Path(__file__).parent.parent / ".cache"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail where a service is missing.")


@pytest.fixture(scope="session")
def unavailable(request):
    """Call it with the reason why a test cannot run here."""
    return pytest.fail if request.config.getoption("--no-skips") else pytest.skip


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("QINGYU_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("QINGYU_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def kafka(tmp_path_factory, unavailable):
    try:
        server = LocalKafka(tmp_path_factory.mktemp("kafka"), free_port(), kafka_jars(CACHE))
        server.start()
    except ServiceUnavailable as error:
        unavailable(str(error))
    yield server
    server.process.kill()
    server.process.wait()


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory, unavailable):
    server = LocalRedis(tmp_path_factory.mktemp("redis"), free_port())
    try:
        server.start()
    except ServiceUnavailable as error:
        unavailable(str(error))
    yield server
    server.stop()


@pytest.fixture
def prefix():
    """Gives a test topics, groups and Redis keys of its own."""
    return f"test-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def cluster(kafka, prefix):
    return Cluster(servers=kafka.servers, prefix=prefix)
