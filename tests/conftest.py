import os
from pathlib import Path

import pytest

from mcpbr_action.sandbox.engine import open_engine
from tests.support.machine import docker_environ, setting
from tests.support.private_registry import PrivateRegistry
from tests.support.project import Example
from tests.support.repository import Repository


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def runner_image():
    return setting("MCPBR_ACTION_IMAGE")


@pytest.fixture(scope="session")
def slim_image(runner_image):
    return f"{runner_image}-slim"


@pytest.fixture(scope="session")
def base_image():
    return setting("MCPBR_TEST_BASE_IMAGE")


@pytest.fixture(scope="session")
def data_dir():
    if not os.environ.get("MCPBR_TEST_DATA"):
        pytest.skip("set MCPBR_TEST_DATA to the folder with the benchmarks' own data")
    return Path(os.environ["MCPBR_TEST_DATA"]).resolve()


@pytest.fixture
async def engine():
    async with open_engine(docker_environ()) as engine:
        yield engine


@pytest.fixture
def registry(tmp_path_factory):
    with PrivateRegistry(tmp_path_factory.mktemp("registry")) as registry:
        yield registry


@pytest.fixture
def project(tmp_path, runner_image):
    return Example.create(tmp_path / "project", runner_image)


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("MCPBR_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"No test may be skipped here: {report.longrepr}"
    return report
