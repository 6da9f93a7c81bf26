"""The grade as a badge."""

import json

from mcpbr_action.record.run import Run

LABEL = "MCP checks"
_COLOURS = {"A": "2e7d32", "B": "5b7f1b", "C": "946c00", "D": "b45309", "F": "c62828", None: "6b7280"}
_LETTER_WIDTH = 7
_PADDING = 12


def badge_svg(run: Run, *, with_score: bool = False) -> str:
    message, colour = _message(run, with_score)
    left, right = (len(text) * _LETTER_WIDTH + _PADDING for text in (LABEL, message))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + right}" height="20" role="img" '
        f'aria-label="{LABEL}: {message}"><title>{LABEL}: {message}</title>'
        f'<clipPath id="round"><rect width="{left + right}" height="20" rx="3"/></clipPath>'
        f'<g clip-path="url(#round)"><rect width="{left}" height="20" fill="#555"/>'
        f'<rect x="{left}" width="{right}" height="20" fill="#{colour}"/></g>'
        '<g fill="#fff" text-anchor="middle" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">'
        f'<text x="{left / 2}" y="14">{LABEL}</text><text x="{left + right / 2}" y="14">{message}</text>'
        "</g></svg>\n"
    )


def shields_endpoint(run: Run, *, with_score: bool = False) -> str:
    message, colour = _message(run, with_score)
    return json.dumps({"schemaVersion": 1, "label": LABEL, "message": message, "color": colour}) + "\n"


def _message(run: Run, with_score: bool) -> tuple[str, str]:
    if run.checks is None or run.checks.grade is None:
        return "not measured", _COLOURS[None]
    grade = run.checks.grade
    message = f"{grade} ({run.checks.score})" if with_score else grade
    return f"{message}, definitions only" if run.checks.of_definitions_only else message, _COLOURS[grade]
