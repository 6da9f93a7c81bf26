import pytest

from tests.run.faults.desk import Desk


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)
