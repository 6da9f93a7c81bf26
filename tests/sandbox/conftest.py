import pytest

from tests.support.private_registry import PrivateRegistry


@pytest.fixture
def registry(tmp_path_factory):
    with PrivateRegistry(tmp_path_factory.mktemp("registry")) as registry:
        yield registry
