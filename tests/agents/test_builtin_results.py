"""What the model is shown of a server's result, in whole runs with no engine."""

import json

import pytest

from mcpbr_action.agents.builtin import LONGEST_ERROR, LONGEST_RESULT
from mcpbr_action.demo.scripted_model import ScriptedModel
from tests.run.faults.desk import Desk, ask_once

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
RESULT = '{"content": [{"type": "text", "text": text}], "isError": failed}'


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def shown(desk, *flags, out="out"):
    with ScriptedModel(ask_once) as model:
        trial = next(desk.run(model, "-M", "--trials=1", *flags, out=out).trials("mcp"))
    return trial, model.requests and model.requests[-1]["messages"][-1]["content"][0]


def result_of(text, **fields):
    return repr({"content": [{"type": "text", "text": text}], **fields})


def test_an_error_with_a_screenshot_reaches_the_model_and_still_counts_as_an_error(desk):
    image = {"type": "image", "mimeType": "image/png", "data": PIXEL}
    desk.edit_server(
        RESULT, repr({"content": [{"type": "text", "text": "No 1840."}, image], "isError": True})
    )
    trial, result = shown(desk)
    assert (trial.outcome, trial.server_tools["stock_level"].errors) == ("passed", 1)
    assert [block.get("text") for block in result["content"]] == ["The call failed.", "No 1840.", None]


@pytest.mark.parametrize(("failed", "limit"), [(False, LONGEST_RESULT), (True, LONGEST_ERROR)])
@pytest.mark.parametrize("over", [0, 1])
def test_a_result_is_whole_up_to_claude_codes_limit(desk, failed, limit, over):
    desk.edit_server(RESULT, result_of("1840".ljust(limit + over, "x"), isError=failed))
    (block,) = shown(desk)[1]["content"]
    assert (len(block["text"]) <= limit, "middle is cut" in block["text"]) == (True, bool(over))


def test_a_change_to_the_structured_content_alone_reaches_the_model(desk):
    desk.edit_server(RESULT, result_of("Found.", structuredContent={"count": 1840}))
    assert shown(desk, out="main")[1]["content"] == [{"type": "text", "text": '{"count":1840}'}]
    desk.edit_server("Found.", "Here it is.")
    assert shown(desk, "--baseline-results=main")[1] == []
    desk.edit_server("'count': 1840", "")
    trial, _ = shown(desk, "--baseline-results=main")
    assert (trial.outcome, trial.difference.now) == ("failed", "{}")


@pytest.mark.parametrize(
    ("text", "replays"), [(json.dumps({"count": 1840}, indent=2), True), ("There are 1840.", False)]
)
def test_a_recording_of_the_first_release_replays_if_the_model_sees_the_same(desk, text, replays):
    desk.edit_server(RESULT, result_of(text))
    shown(desk, out="main")
    # That release recorded the text alone, whatever came beside it.
    (file,) = desk.root.glob("main/trials/*/*/transcript.json")
    file.write_text(json.dumps({k: v for k, v in json.loads(file.read_text()).items() if "written" not in k}))
    desk.edit_server(result_of(text), result_of(text, structuredContent={"count": 1840}))
    trial, asked = shown(desk, "--baseline-results=main")
    assert (trial.outcome, trial.difference, not asked) == ("passed", None, replays)
