"""The results of other scanners, read from SARIF."""

import re
from collections.abc import Collection, Iterator
from typing import Any
from urllib.parse import unquote

from mcpbr_action.checks.observations import ScannerResult
from mcpbr_action.record.base import Location
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.json_data import Json, mapping_at, objects_at, text_at


def sarif_results(data: Any, name: str, tools: Collection[str]) -> Iterator[ScannerResult]:
    """The failures that are not suppressed, each with the tool that it names, if it names one."""
    if not isinstance(data, dict) or not isinstance(data.get("runs"), list):
        raise UsageError(f"{name} is not a SARIF file: it has no list of `runs`.")
    for run in data["runs"]:
        driver = mapping_at(mapping_at(run, "tool"), "driver")
        levels = {
            text_at(each, "id"): text_at(mapping_at(each, "defaultConfiguration"), "level")
            for each in objects_at(driver, "rules")
        }
        for result in filter(_stands, objects_at(run, "results")):
            rule = text_at(result, "ruleId") or text_at(mapping_at(result, "rule"), "id")
            level = text_at(result, "level") or levels.get(rule) or "warning"
            message = text_at(mapping_at(result, "message"), "text")
            places = objects_at(result, "locations")
            named = [
                text_at(each, "name") for place in places for each in objects_at(place, "logicalLocations")
            ]
            named += re.findall(r"[`'\"]([\w.-]+)[`'\"]", message)
            yield ScannerResult(
                scanner=text_at(driver, "name") or name,
                rule=rule,
                level="error" if level == "error" else "warning" if level == "warning" else "note",
                message=message,
                tool=next((each for each in named if each in tools), None),
                location=_location(places[0]) if places else None,
            )


def _stands(result: Json) -> bool:
    suppressed = any(
        each.get("status", "accepted") == "accepted" for each in objects_at(result, "suppressions")
    )
    return result.get("kind", "fail") == "fail" and result.get("baselineState") != "absent" and not suppressed


def _location(place: Json) -> Location | None:
    physical = mapping_at(place, "physicalLocation")
    path = unquote(text_at(mapping_at(physical, "artifactLocation"), "uri"))
    line = mapping_at(physical, "region").get("startLine")
    if not path or ":" in path or path.startswith("/") or ".." in path.split("/"):
        return None
    return Location(path=path, line=max(line, 1) if isinstance(line, int) else 1)
