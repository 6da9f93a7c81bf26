"""Telling people: the comment, the check run and the annotations. No failure here changes the verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from mcpbr_action.gate.open_questions import is_partial
from mcpbr_action.github import workflow_commands
from mcpbr_action.github.check_run import Conclusion, post_check_run
from mcpbr_action.github.comment import post_comment
from mcpbr_action.github.event import Event
from mcpbr_action.github_api.client import Api, Forbidden, GitHubError
from mcpbr_action.record.run import Run, Verdict
from mcpbr_action.report import escaping
from mcpbr_action.report.annotations import Annotation, annotations
from mcpbr_action.report.headline import headline
from mcpbr_action.report.markdown import render_summary
from mcpbr_action.report.phrase import prose
from mcpbr_action.util.errors import McpbrError, UsageError
from mcpbr_action.util.secrets import Redactor
from mcpbr_action.util.text import clip, loggable

NAME = "mcpbr-action"


@dataclass(frozen=True)
class Report:
    verdict: Verdict
    exit_code: int
    status: int
    """The step's own: `exit_code`, or 0 where `fail-on` lets the cause pass."""
    title: str
    text: str
    """Markdown."""
    annotations: Sequence[Annotation] = ()
    figures: Mapping[str, str] = field(default_factory=dict)
    partial: bool = False
    """It passed, but not every question was answered."""

    @classmethod
    def of_run(cls, run: Run, template: str | None, fail_on: frozenset[str] | None) -> Self:
        try:
            text = render_summary(run, template)
        except UsageError as error:
            workflow_commands.annotate("warning", "The standard comment was used", str(error))
            text = render_summary(run)
        lift, spent = run.summary.lift, run.summary.spent
        figures = {
            "grade": (run.checks.grade or "") if run.checks else "",
            "lift": f"{lift.points:.1f}" if lift else "",
            "cost": "" if spent is None else f"{spent:.4f}",
        }
        status, partial = run.job_status(fail_on), is_partial(run)
        return cls(
            run.verdict, run.exit_code, status, headline(run), text, annotations(run), figures, partial
        )

    @classmethod
    def of_error(cls, error: McpbrError, redact: Redactor, fail_on: frozenset[str] | None) -> Self:
        """For a job that ended before there was a run."""
        sentence, log = clip(redact(str(error)), 2_000), clip(redact(error.log), 6_000)
        print(loggable(f"{sentence}\n{log}".strip()), flush=True)
        text = f"### ⚠️ Nothing was measured\n\n{escaping.escape(prose(sentence, 2_000))}\n"
        if log:
            text += f"\n{escaping.code_block(log)}\n"
        if isinstance(error, UsageError):
            return cls("error", 2, 2, sentence, text)
        return cls("error", 3, 3 if fail_on is None or "error" in fail_on else 0, sentence, text)

    def at_no_cost(self) -> Self:
        """For a job that only repeats another's result."""
        return replace(self, figures={**self.figures, "cost": "0.0000"})

    @property
    def conclusion(self) -> Conclusion:
        if self.status:
            # `neutral` would satisfy a required check although nothing was measured.
            return "failure" if self.status == 1 else "action_required"
        return "success" if self.verdict == "pass" and not self.partial else "neutral"

    @property
    def outputs(self) -> dict[str, str]:
        return {"verdict": self.verdict, "exit-code": str(self.exit_code), **self.figures}

    def annotate(self, *, in_full: bool) -> None:
        """Say on the job's page why it failed; `in_full` when no check run marks the files."""
        if self.conclusion != "success":
            workflow_commands.annotate("error" if self.status else "warning", NAME, self.title)
        for note in self.annotations if in_full else ():
            workflow_commands.annotate(note.level, note.title, note.message, note.location)


class Posted(NamedTuple):
    comment: bool
    check_run: bool


@dataclass(frozen=True)
class Publisher:
    api: Api
    event: Event
    leg: str

    def publish(self, report: Report) -> Posted:
        comment = False
        if (number := self.event.pull_request) is not None:
            comment = self._attempt(
                "comment",
                "pull-requests",
                lambda: post_comment(self.api, self.event, number, self.leg, report.text),
            )
        check_run = self._attempt(
            "check run",
            "checks",
            lambda: post_check_run(
                self.api,
                self.event,
                name=f"{NAME} ({self.leg})" if self.leg else NAME,
                conclusion=report.conclusion,
                title=report.title,
                summary=report.text,
                notes=report.annotations,
            ),
        )
        return Posted(comment, check_run)

    def _attempt(self, what: str, permission: str, write: Callable[[], None]) -> bool:
        level = "warning"
        try:
            write()
            return True
        except Forbidden as error:
            cause = f"{error}; give the job the permission `{permission}: write`"
            if self.event.without_secrets and not self.event.source:
                whose = "A fork's" if self.event.from_fork else "Dependabot's"
                level, cause = "note", f"{whose} pull request has a read-only token"
        except GitHubError as error:
            cause = str(error)
        except Exception as error:  # A proxy's error page, say, where PyGithub expects an object.
            cause = f"GitHub's reply made no sense ({type(error).__name__})"
        workflow_commands.annotate(
            level, f"The {what} was not written", f"{cause}. The report is in the job summary."
        )
        return False
