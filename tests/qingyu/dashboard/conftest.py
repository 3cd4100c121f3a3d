import shutil
import uuid

import pytest

from tests.qingyu.dashboard.serving import TOKEN, Served
from tests.stack import Stack


@pytest.fixture(scope="package")
def server(kafka, redis_server, tmp_path_factory):
    prefix, folder = f"test-{uuid.uuid4().hex[:8]}", tmp_path_factory.mktemp("dashboard")
    stack = Stack(kafka.servers, redis_server.url, prefix, folder)
    stack.environment |= {"QINGYU_TOPICS__PARTITIONS": "2"}
    try:
        yield Served(stack, stack.start("dashboard", QINGYU_DASHBOARD__TOKEN=TOKEN))
    finally:
        stack.close()


@pytest.fixture
def served(server):
    server.reset()
    return server


@pytest.fixture(scope="module")
def browser(unavailable):
    """For one module only, as Playwright holds the thread's event loop while it runs."""
    try:
        from playwright.sync_api import expect, sync_playwright
    except ImportError:
        unavailable("playwright is not installed; the `dev` extra brings it.")
    if not (chromium := shutil.which("chromium")):
        unavailable("chromium is not on the PATH.")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
