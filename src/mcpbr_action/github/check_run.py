"""The check run on the head commit."""

import itertools
from collections.abc import Sequence
from typing import Any, Literal

from github.CheckRun import CheckRun

from mcpbr_action.github.event import Event
from mcpbr_action.github_api.client import Api, persist
from mcpbr_action.report.annotations import Annotation
from mcpbr_action.util.text import one_line

BATCH = 50
MAX_TEXT_BYTES = 65_535
MAX_TITLE = 255

Conclusion = Literal["success", "neutral", "failure", "action_required"]

_LEVELS = {"error": "failure", "warning": "warning"}


def post_check_run(
    api: Api,
    event: Event,
    *,
    name: str,
    conclusion: Conclusion,
    title: str,
    summary: str,
    notes: Sequence[Annotation],
) -> None:
    output: dict[str, Any] = {"title": one_line(title, MAX_TITLE), "summary": _within_limit(summary)}
    annotations = [_as_json(note) for note in notes]
    # Should a retry create a second one, GitHub shows only the latest of a name.
    check = persist(
        lambda: api.repository.create_check_run(
            name,
            event.commit,
            details_url=event.run_url,
            conclusion=conclusion,
            output=output | {"annotations": annotations[:BATCH]},
        )
    )
    for start in range(BATCH, len(annotations), BATCH):
        _append(api, check, output | {"annotations": annotations[start : start + BATCH]}, start)


def _append(api: Api, check: CheckRun, output: dict[str, Any], count_before: int) -> None:
    attempts = itertools.count()

    # An update adds its annotations, so one whose reply was lost must not be sent twice.
    def send() -> None:
        if next(attempts) and api.repository.get_check_run(check.id).output.annotations_count > count_before:
            return
        check.edit(output=output)

    persist(send)


def _as_json(note: Annotation) -> dict[str, str | int]:
    return {
        "path": note.location.path,
        "start_line": note.location.line,
        "end_line": note.location.line,
        "annotation_level": _LEVELS.get(note.level, "notice"),
        "title": one_line(note.title, MAX_TITLE),
        "message": _within_limit(note.message or note.title),
    }


def _within_limit(text: str) -> str:
    return text.encode()[:MAX_TEXT_BYTES].decode(errors="ignore")
