import base64
import struct

import pytest
from mcp import types
from mcp.types import CallToolResult

from mcpbr_action.checks.call_failure import call_failed
from mcpbr_action.server.results import MAX_CHARACTERS, MAX_IMAGES, convert
from mcpbr_action.util.secrets import Redactor

SECRET = "hunter2-hunter2"


def converted(*content, **fields):
    return convert(CallToolResult.model_validate({"content": list(content), **fields}), Redactor([SECRET]))


def text(words):
    return {"type": "text", "text": words}


def image(data, kind="image/png"):
    return {"type": "image", "mimeType": kind, "data": base64.b64encode(data).decode()}


def png(height=1):
    return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 1, height)


def resource(**fields):
    return {"type": "resource", "resource": {"uri": "note://1", **fields}}


def test_no_text_block_is_empty():
    assert converted(text(""), text("a"), text(" \n")).content == [text("a")]
    assert converted(text(""), isError=True).model_dump() == {
        "content": [text("(no output)")],
        "is_error": True,
    }


def test_structured_content_replaces_the_text_of_a_success():
    result = converted(text("3"), image(png()), resource(text="A note."), structuredContent={"n": 3})
    assert (result.text, result.content[1]["type"]) == ('[Resource: note://1]\nA note.\n{"n":3}', "image")
    assert converted(text("3"), structuredContent={}).text == "{}"
    hidden = converted(text(SECRET), structuredContent={"é": SECRET})
    assert (hidden.text, hidden.written) == ('{"é":"[redacted]"}', "[redacted]")


def test_an_error_shows_only_its_text():
    assert converted(text("No."), structuredContent={"n": 3}, isError=True).content == [text("No.")]
    assert converted(structuredContent={"n": 3}, isError=True).text == "The error has no text."


def test_a_failure_that_only_the_text_reports_is_still_one():
    assert call_failed(converted(text('{"success": false}'), structuredContent={}))


def test_an_image_is_typed_by_its_bytes():
    (block,) = converted(image(png(), "image/jpeg")).content
    assert block["source"] == {"type": "base64", "media_type": "image/png", "data": image(png())["data"]}
    assert converted(resource(mimeType="image/png", blob=image(png())["data"])).content == [block]


@pytest.mark.parametrize(
    ("item", "shown"),
    [
        (resource(text=f"key {SECRET}"), "[Resource: note://1]\nkey [redacted]"),
        (resource(mimeType="application/zip", blob="AAAA"), "application/zip left out"),
        ({"type": "resource_link", "name": "plan", "uri": "note://2"}, "plan, note://2"),
        ({"type": "audio", "mimeType": "audio/wav", "data": "AAAA"}, "audio/wav left out"),
        (image(b"<svg/>", "image/svg+xml"), "only PNG, JPEG, GIF and WebP"),
        (image(png(height=8001)), "longer than 8000 pixels"),
        (image(png() + bytes(4_000_000)), "5 MB"),
        ({"type": "image", "mimeType": "image/png", "data": "é"}, "not valid base64"),
    ],
    ids=range(8),
)
def test_everything_else_becomes_text(item, shown):
    (block,) = converted(item).content
    assert shown in block["text"]


def test_the_limits_are_for_the_whole_result():
    result = converted(*[text("x" * 10_000), image(png())] * 30)
    assert len(result.text) < MAX_CHARACTERS + 100
    assert "characters cut" in result.text
    assert sum(block["type"] == "image" for block in result.content) == MAX_IMAGES


def test_a_cut_never_leaves_part_of_a_secret():
    assert (
        "hunter" not in converted(text("x" * (MAX_CHARACTERS // 2 - 8) + SECRET + "x" * MAX_CHARACTERS)).text
    )


def test_a_secret_that_comes_back_as_a_number_is_not_kept():
    result = types.CallToolResult(
        content=[types.TextContent(type="text", text="Found.")],
        structured_content={"account": 640218837, "rows": 3},
    )
    assert convert(result, Redactor(["640218837"])).structured == {"account": "[redacted]", "rows": 3}
