"""Did a call fail? Only a result's flag and structure say so; `error_wording.py` has the guesses."""

import ast
import json
from contextlib import suppress
from typing import Any

from mcpbr_action.checks.words import split, word_set
from mcpbr_action.record.messages import is_text
from mcpbr_action.record.transcript import ToolResult, ToolStep
from mcpbr_action.util.json_data import Json

_LONGEST = 100_000
_LONGEST_PRINTED = 4000
_ERROR_MEMBERS = ("error", "errormessage", "errormsg", "exception")
_ENVELOPE = word_set(
    "ok success status error errors iserror message msg reason code errorcode errormessage errormsg "
    "errortype detail details statuscode httpstatus body hint suggestion suggestions retryable retryafter "
    "requestid timestamp exception stack trace traceback path object documentationurl "
    "errordescription erroruri jsonrpc"
)


def call_failed(result: ToolResult, arguments: Json | None = None) -> bool:
    """The result has `isError`, or is nothing but a report of failure, such as `{"success": false}`.

    With the call's `arguments`, a report that repeats them is told from a record that holds data.
    """
    if result.is_error:
        return True
    texts = (_data(block["text"]) for block in result.as_written.content if is_text(block))
    parts = [data for data in (*texts, result.structured) if data]
    return bool(parts) and all(_is_report(data, arguments or {}) for data in parts)


def step_failed(step: ToolStep) -> bool:
    """What the agent's own tools print is data, whatever its structure."""
    return call_failed(step.result, step.arguments) if step.on_server else step.result.is_error


def _is_report(data: Any, arguments: Json) -> bool:
    if isinstance(data, list):
        # A tool that is typed to return rows has no other place for its error.
        return len(data) == 1 and isinstance(data[0], dict) and _filled(data[0]).keys() == {"error"}
    if not isinstance(data, dict):
        return False
    filled = _filled(data)
    if filled.keys() == {"result"}:  # How FastMCP wraps what is not an object.
        inner = filled["result"]
        return _is_report(_data(inner) if isinstance(inner, str) else inner, arguments)
    flagged = filled.get("success", filled.get("ok")) is False or filled.get("iserror") is True
    told = any(map(filled.get, _ERROR_MEMBERS))
    if flagged and told and "id" not in filled:
        return True
    if filled.get("success", filled.get("ok")) is True:
        return False
    bad_status = _has_bad_status(filled)
    if _is_a_standard_error(filled, bad_status):
        return True
    only_errors = filled.keys() == {"errors"} and isinstance(filled["errors"], list)
    # A record of something that failed has more to it: other fields, or its id beside a mere status.
    # An exception may have no text.
    explained = told or data.get("error") == "" or filled.keys() & {"message", "reason"}
    echoed = list(arguments.values()) if explained and (bad_status or "status" not in filled) else []
    bare = all(
        key in _ENVELOPE or value in echoed or repr(value) == "0" or (key == "data" and flagged)
        for key, value in filled.items()
    )
    return bare and (flagged or bad_status or told or only_errors)


def _is_a_standard_error(filled: Json, bad_status: bool) -> bool:
    """A JSON-RPC error, `"type": "error"`, or RFC 9457's problem details, passed on as they came."""
    own = filled.keys() - _ENVELOPE
    if "error" in filled and "jsonrpc" in filled:
        return own <= {"id"}
    if "error" in filled and filled.get("type") == "error":
        return own == {"type"}
    return bad_status and own - {"instance", "traceid"} == {"type", "title"} and ":" in str(filled["type"])


def _data(text: str) -> Any:
    """JSON, or the same as Python prints it."""
    text = text.strip()
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if text.startswith(("{'", "[{'")) and len(text) <= _LONGEST_PRINTED:
            return ast.literal_eval(text)
        if text.startswith(("{", "[")) and len(text) <= _LONGEST:
            return json.loads(text)
    return None


def _filled(data: dict[Any, Any]) -> Json:
    return {"".join(split(str(key))): value for key, value in data.items() if value not in (None, "", [], {})}


def _has_bad_status(filled: Json) -> bool:
    code = filled.get("code") if filled.keys() & {"message", "msg"} else None
    status = next(filter(None, map(filled.get, ("status", "statuscode", "httpstatus"))), code)
    if isinstance(status, str) and status.isascii() and status.isdigit() and len(status) == 3:
        status = int(status)
    return str(status).lower() in ("error", "failure") or (isinstance(status, int) and 400 <= status < 600)
