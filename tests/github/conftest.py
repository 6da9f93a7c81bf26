import pytest

from mcpbr_action.github.event import read_event
from mcpbr_action.github_api.client import Api
from tests.support.github import REPOSITORY, TOKEN, GitHub


@pytest.fixture
def github():
    with GitHub() as stand_in:
        yield stand_in


@pytest.fixture
def api(github):
    return Api(github.url, TOKEN, REPOSITORY)


@pytest.fixture
def event(tmp_path):
    return lambda trigger, run_id=9000: read_event(trigger.variables(tmp_path, run_id))
