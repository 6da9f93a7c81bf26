"""One step of a workflow, from its inputs to its exit status."""

import re
import tempfile
import traceback
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from mcpbr_action.action.inputs import Inputs, with_credentials
from mcpbr_action.action.publish import Publisher, Report
from mcpbr_action.cli.run import parse
from mcpbr_action.core.base import Origin
from mcpbr_action.core.errors import InfraError, McpbrError, UsageError
from mcpbr_action.core.options import RunOptions
from mcpbr_action.core.project import Checkout, Project
from mcpbr_action.core.secrets import Redactor, held_credentials
from mcpbr_action.github import workflow
from mcpbr_action.github.client import Api
from mcpbr_action.github.event import Event, read_event
from mcpbr_action.github.reference import Choice, choose_reference
from mcpbr_action.pipeline import execute
from mcpbr_action.report.markdown import check_template
from mcpbr_action.store import MARKER

ARTIFACT = "mcpbr-results"
INTERRUPTED = 130


def run_job(job_environ: Mapping[str, str], get_ready: Callable[[], None] = lambda: None) -> int:
    """`get_ready` is called once the inputs are known to be good, and before anything is written."""
    job = _Job(with_credentials(job_environ))
    try:
        report = job.run(get_ready)
    except KeyboardInterrupt:
        workflow.set_outputs(job.environ, {"verdict": "error", "exit-code": str(INTERRUPTED)})
        return INTERRUPTED
    except McpbrError as error:
        report = Report.of_error(error, job.redact)
    except Exception:
        # Python would exit with 1, which blames the server.
        crash = InfraError("mcpbr-action itself failed; please report this.", traceback.format_exc())
        report = Report.of_error(crash, job.redact)
    workflow.set_outputs(job.environ, report.outputs)
    workflow.add_summary(job.environ, report.text)
    # A newer commit usually did the cancelling, and its run will report.
    if report.exit_code != INTERRUPTED:
        published = job.publisher.publish(report) if job.publisher else False
        report.annotate(in_full=not published)
    return report.exit_code


class _Job:
    """Keeps what is known so far, so that an early failure is reported as widely as it can be."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self.environ = environ
        self.redact = Redactor(held_credentials(environ).values())
        self.publisher: Publisher | None = None
        self._inputs = Inputs(environ)

    def run(self, get_ready: Callable[[], None]) -> Report:
        event, leg = read_event(self.environ), self._inputs.leg()
        url = self.environ.get("GITHUB_API_URL") or "https://api.github.com"
        api = Api(url, self.environ.get("GITHUB_TOKEN", ""), event.repository)
        self.publisher = Publisher(api, event, leg)

        checkout = Checkout(Path(self.environ["GITHUB_WORKSPACE"]), confined=True)
        project, options = parse(self._inputs.run_arguments(), self.environ, checkout)
        self.redact = project.redact
        folder = _run_folder(project)
        if (template := self._inputs.template(checkout)) is not None:
            check_template(template)
        get_ready()

        artifact = f"{ARTIFACT}-{leg}" if leg else ARTIFACT
        with tempfile.TemporaryDirectory(prefix="mcpbr-reference-") as scratch:
            choice = self._reference(api, event, artifact, options, Path(scratch, "run"))
            options = replace(
                options,
                origin=_origin(event),
                reference=choice.reference,
                becomes_reference=choice.becomes_reference,
                notes=(*options.notes, *choice.notes),
            )
            # Set beforehand, so that the finished trials are uploaded even if this process is killed.
            workflow.set_outputs(self.environ, {"artifact": artifact, "results-path": str(folder)})
            try:
                run = execute(project, options)
            except UsageError as error:
                workflow.set_outputs(self.environ, {"results-path": ""})
                if event.from_fork and not self.environ.get("ANTHROPIC_API_KEY"):
                    raise UsageError(
                        str(error), "GitHub gives no secrets to a fork's pull request."
                    ) from None
                raise
        return Report.of_run(run, template)

    def _reference(self, api: Api, event: Event, artifact: str, options: RunOptions, folder: Path) -> Choice:
        wanted = self._inputs["reference"]
        if options.reference is None:
            choice = choose_reference(api, event, artifact, wanted, folder)
            if choice.lookup_failed:
                workflow.annotate("warning", "Nothing was compared", " ".join(choice.notes))
            return choice
        if wanted:
            raise UsageError("Give the input `reference` or `--baseline-results` in `extra-args`, not both.")
        return Choice(options.reference, event.on_branch and event.ref == event.default_branch)


def _origin(event: Event) -> Origin:
    return Origin(
        timestamp=datetime.now(UTC),
        commit=event.commit,
        ref=event.ref,
        pull_request=event.pull_request,
        url=event.run_url,
    )


def _run_folder(project: Project) -> Path:
    """All of it is uploaded, so it must never take in other files, such as git's stored token."""
    folder = project.checkout.path(project.config.output_dir)
    name = project.checkout.display(folder)
    # The upload step reads its path as patterns, one a line.
    if re.search(r"[*?\[\]\\]|[^\S ]|\s$", name):
        raise UsageError("The run folder's name may not hold `*?[]\\` or a line break; choose another.")
    if name == "." or (folder.is_dir() and any(folder.iterdir()) and not (folder / MARKER).exists()):
        raise UsageError(
            f"The run folder `{name}` holds other files, which would be uploaded; choose a new one."
        )
    return folder
