"""The pull request's comment, which is also the job summary and `summary.md`."""

import traceback
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from typing import Any

from jinja2 import FileSystemLoader, StrictUndefined, Template, TemplateNotFound, TemplateSyntaxError, nodes
from jinja2.runtime import BlockReference, Context, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment

from mcpbr_action.record.base import Location, Origin, Record
from mcpbr_action.record.run import (
    Comparison,
    Finding,
    Lift,
    Metadata,
    Problem,
    Run,
    Summary,
    TaskChange,
    TaskResult,
    ToolTotals,
    Totals,
)
from mcpbr_action.record.server_info import ServerInfo, Tool
from mcpbr_action.record.trial import ARMS, ArmResult, Tally, Trial
from mcpbr_action.report import TEMPLATE_FOLDERS, escaping
from mcpbr_action.report.phrase import Phrase
from mcpbr_action.report.side_by_side import SideBySide
from mcpbr_action.report.view import View
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.text import one_line
from mcpbr_action.util.validation import suggest

COMMENT = "comment.md.j2"
DEFAULT_LIMIT = 64_000
LONGEST_TEMPLATE = 100_000

_TOO_LONG = Phrase(
    "The comment template's output did not fit the size limit, so this is the standard report."
)


class _Sandbox(ImmutableSandboxedEnvironment):
    """Escapes every `{{ value }}` for Markdown. Jinja's own autoescape knows only HTML."""

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        # A record shows its data only: pydantic's methods can read files and unpickle.
        inherited = isinstance(obj, Record) and hasattr(Record, attr)
        return not inherited and super().is_safe_attribute(obj, attr, value)

    def call(self, context: Context, callee: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = super().call(context, callee, *args, **kwargs)
        # What a macro or `super()` returns was escaped as it was rendered.
        return escaping.Markdown(result) if isinstance(callee, Macro | BlockReference) else result


@cache
def _sandbox() -> _Sandbox:
    sandbox = _Sandbox(
        loader=FileSystemLoader(TEMPLATE_FOLDERS),
        undefined=StrictUndefined,
        finalize=escaping.escape,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    sandbox.filters.update(
        code=escaping.code, code_block=escaping.code_block, link=escaping.link, safe=escaping.Markdown
    )
    return sandbox


def render_summary(run: Run, template: str | None = None, limit: int = DEFAULT_LIMIT) -> str:
    """The report within `limit` bytes of UTF-8, from the source of a user's template or else from ours."""
    view = View.of(run)
    if template is not None:
        with _blaming_the_template():
            text = _fitted(_compile(template), run, view, limit)
        if text is not None:
            return text
        view = replace(view, notes=[_TOO_LONG, *view.notes])
    return _fitted(_sandbox().get_template(COMMENT), run, view, limit) or _verdict_alone(view, limit)


def render_side_by_side(report: SideBySide) -> str:
    return _sandbox().get_template("side_by_side.md.j2").render(report=report)


def check_template(source: str) -> None:
    """Raise UsageError now for a template that would fail after the run has been paid for."""
    with _blaming_the_template():
        template = _compile(source)
    for occasion, run in _sample_runs().items():
        with _blaming_the_template(occasion):
            text = _render(template, run, View.of(run), DEFAULT_LIMIT)
        if text is not None and not text.strip():
            raise UsageError(
                f'The comment template renders nothing{occasion}; start it with {{% extends "{COMMENT}" %}}.'
            )


def _fitted(template: Template, run: Run, view: View, limit: int) -> str | None:
    """The fullest rendering that fits: folded rows go first, then causes and notes."""

    def render(shown: View) -> str | None:
        return _render(template, run, shown, limit)

    if (whole := render(view)) is not None:
        return whole
    counts = range(max(len(table.rows) for table in view.sections.values()))
    too_many = bisect_left(counts, True, key=lambda count: render(view.with_rows(count)) is None)
    if too_many:
        return render(view.with_rows(too_many - 1))
    shorter = (render(view.with_rows(0).with_causes(count)) for count in (10, 5, 3, 1, 0))
    return next((text for text in shorter if text is not None), None)


def _render(template: Template, run: Run, view: View, limit: int) -> str | None:
    """None as soon as the output passes the limit."""
    page = bytearray()
    for chunk in template.generate(run=run, report=view):
        page += chunk.encode()
        if len(page) > limit:
            return None
    return page.decode()


def _verdict_alone(view: View, limit: int) -> str:
    text = f"### {view.verdict}: {escaping.escape(view.headline)}\n\nShortened to fit.\n"
    return text if len(text.encode()) <= limit else view.verdict[:limit]


def _compile(source: str) -> Template:
    if len(source) > LONGEST_TEMPLATE:
        raise UsageError(f"The comment template is longer than the limit of {LONGEST_TEMPLATE:,} characters.")
    tree = _sandbox().parse(source.removeprefix("\ufeff"))
    if tree.find(nodes.Extends):
        # Jinja would ignore a mistyped block without a word.
        ours = list(_sandbox().get_template(COMMENT).blocks)
        for block in tree.body:
            if isinstance(block, nodes.Block) and block.name not in ours:
                raise TemplateSyntaxError(
                    f"unknown block `{block.name}`. {suggest(block.name, ours)}", block.lineno
                )
    return _sandbox().from_string(tree)


@contextmanager
def _blaming_the_template(occasion: str = "") -> Iterator[None]:
    try:
        yield
    except UsageError:
        raise
    except Exception as error:  # A template is a program, so it can raise anything.
        cause = str(error)
        if isinstance(error, TemplateSyntaxError):
            line, cause = error.lineno, error.message or cause
        else:
            frames = traceback.walk_tb(error.__traceback__)
            lines = [line for frame, line in frames if frame.f_code.co_filename == "<template>"]
            line = lines[-1] if lines else 1
        if isinstance(error, TemplateNotFound):
            cause = f"there is no template `{error.name}`; ours is `{COMMENT}`"
        message = f"The comment template fails at line {line}{occasion}: {one_line(cause).rstrip('.')}."
        raise UsageError(message) from None


def _sample_runs() -> dict[str, Run]:
    """The fullest and the barest run, each under the words that say so in a message."""
    when, where = datetime.fromtimestamp(0, UTC), Location(path="sample")
    metadata = Metadata(timestamp=when, version="0", config_location=where)
    origin = Origin(timestamp=when, commit="0" * 40, ref="main", url="https://example.com")
    totals = Totals(total=1, cost_per_task=0, cost_per_resolved=0)
    mcp, baseline = (
        ArmResult(trials=[Trial(task_id="task", arm=arm, number=1, outcome="failed")]) for arm in ARMS
    )
    full = Run(
        metadata=metadata.model_copy(update=dict(origin)),
        problems=[Problem(kind="regression", title="1 task regressed")],
        notes=["A note."],
        summary=Summary(
            mcp=totals,
            baseline=totals,
            lift=Lift(points=0, low=-1, high=1, tasks=1, reading="cannot tell", tasks_needed=2),
            tools=[ToolTotals(name="tool", calls=1, errors=0, share_of_trials=1)],
            server_use=Tally(passed=1, total=1),
        ),
        comparison=Comparison(
            reference=origin,
            totals=totals,
            tool_tokens=1,
            tasks=[TaskChange(task_id="task", change="regressed")],
        ),
        server=ServerInfo(tools=[Tool(name="tool", input_schema={})]),
        findings=[Finding(rule="rule", severity="note", tool="tool", message="Found.", fix="Fix.")],
        tasks=[TaskResult(instance_id="task", fingerprint="", location=where, mcp=mcp, baseline=baseline)],
    )
    dead_server = Problem(kind="server", title="The server would not start", log="A log.")
    bare = Run(metadata=metadata, problems=[dead_server])
    return {"": full, " on a run with no reference, no server and no scores": bare}
