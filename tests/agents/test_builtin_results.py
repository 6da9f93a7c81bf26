"""What the model is shown of a server's result, in whole runs with no engine."""

import pytest

from mcpbr_action.demo.scripted_model import ScriptedModel
from tests.run.faults.desk import Desk, ask_once

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
RESULT = '{"content": [{"type": "text", "text": text}], "isError": failed}'


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def shown(desk):
    with ScriptedModel(ask_once) as model:
        (trial,) = desk.run(model, "-M", "--trials=1").trials("mcp")
    return trial, model.requests[-1]["messages"][-1]["content"][0]


def test_an_error_with_a_screenshot_reaches_the_model_and_still_counts_as_an_error(desk):
    image = {"type": "image", "mimeType": "image/png", "data": PIXEL}
    desk.edit_server(
        RESULT, repr({"content": [{"type": "text", "text": "No 1840."}, image], "isError": True})
    )
    trial, result = shown(desk)
    assert (trial.outcome, trial.server_tools["stock_level"].errors) == ("passed", 1)
    assert [block.get("text") for block in result["content"]] == ["The call failed.", "No 1840.", None]
