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
from mcpbr_action.action.relay import NothingToPost, relay
from mcpbr_action.action.server_input import WithServer
from mcpbr_action.cli._gating import parse_fail_on
from mcpbr_action.cli.run import parse
from mcpbr_action.core.base import Origin
from mcpbr_action.core.errors import InfraError, McpbrError, UsageError
from mcpbr_action.core.options import RunOptions
from mcpbr_action.core.project import Checkout, Project, load_project
from mcpbr_action.core.secrets import Redactor, held_credentials
from mcpbr_action.core.trial import ARMS
from mcpbr_action.github import workflow
from mcpbr_action.github.client import Api
from mcpbr_action.github.event import Event, read_event
from mcpbr_action.github.reference import NARROWED, Choice, choose_reference
from mcpbr_action.pipeline import execute
from mcpbr_action.report.markdown import check_template
from mcpbr_action.store import MARKER, SUMMARY

ARTIFACT = "mcpbr-results"
INTERRUPTED = 130

# The config keys that decide which tasks a later run could be compared on.
_SCOPE = ("task_ids", "sample_size", "filter_category", "benchmark", "dataset", "model", "agent_prompt")


def run_job(job_environ: Mapping[str, str], get_ready: Callable[[], None] = lambda: None) -> int:
    """`get_ready` is called once the inputs are known to be good, and before anything is written."""
    job = _Job(with_credentials(job_environ))
    try:
        report = job.run(get_ready)
    except KeyboardInterrupt:
        workflow.set_outputs(job.environ, {"verdict": "error", "exit-code": str(INTERRUPTED)})
        return INTERRUPTED
    except NothingToPost as reason:
        print(f"Nothing to post: {reason}.", flush=True)
        workflow.set_outputs(job.environ, {"verdict": "skipped", "exit-code": "0"})
        return 0
    except McpbrError as error:
        report = Report.of_error(error, job.redact, job.fail_on)
    except Exception:
        # Python would exit with 1, which blames the server.
        crash = InfraError("mcpbr-action itself failed; please report this.", traceback.format_exc())
        report = Report.of_error(crash, job.redact, job.fail_on)
    workflow.set_outputs(job.environ, report.outputs)
    workflow.add_summary(job.environ, report.text)
    # A newer commit usually did the cancelling, and its run will report.
    if job.publisher and report.exit_code != INTERRUPTED:
        report.annotate(in_full=not job.publisher.publish(report).check_run)
    elif report.verdict == "error" and report.status not in (0, INTERRUPTED):
        report.annotate(in_full=False)
    return report.status


class _Job:
    """Keeps what is known so far, so that an early failure is reported as widely as it can be."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self.environ = environ
        self.redact = Redactor(held_credentials(environ).values())
        self.publisher: Publisher | None = None
        self.fail_on: frozenset[str] | None = None
        self._inputs = Inputs(environ)

    def run(self, get_ready: Callable[[], None]) -> Report:
        event, leg = read_event(self.environ), self._inputs.leg()
        url = self.environ.get("GITHUB_API_URL") or "https://api.github.com"
        api = Api(url, self.environ.get("GITHUB_TOKEN", ""), event.repository)
        publisher = Publisher(api, event, leg)
        # The second stage's own commit is the default branch's tip, which has no part in this.
        self.publisher = None if event.source else publisher

        checkout = Checkout(Path(self.environ["GITHUB_WORKSPACE"]), confined=True)
        artifact = f"{ARTIFACT}-{leg}" if leg else ARTIFACT
        if (template := self._inputs.template(checkout)) is not None:
            check_template(template)
        if event.source:
            fail_on = parse_fail_on(self._inputs["fail-on"])
            get_ready()
            return relay(publisher, event.source, artifact, template, fail_on)

        project, options = self._request(checkout, event)
        self.redact, self.fail_on = project.redact, options.fail_on
        folder = _run_folder(project)
        narrowed = event.name == "workflow_dispatch" and _is_narrowed(project, options)
        get_ready()

        with tempfile.TemporaryDirectory(prefix="mcpbr-reference-") as scratch:
            choice = self._reference(api, event, artifact, options, Path(scratch, "run"))
            options = replace(
                options,
                origin=_origin(event),
                reference=choice.reference,
                becomes_reference=choice.becomes_reference and not (narrowed and choice.reference),
                notes=(*options.notes, *choice.notes),
                key_withheld=event.without_secrets and not self.environ.get("ANTHROPIC_API_KEY"),
            )
            # Set beforehand, so that the finished trials are uploaded even if this process is killed.
            workflow.set_outputs(self.environ, {"artifact": artifact, "results-path": str(folder)})
            try:
                run = execute(project, options)
            except UsageError:
                workflow.set_outputs(self.environ, {"results-path": ""})
                raise
        report = Report.of_run(run, template, options.fail_on)
        _finish_folder(folder, options, report, narrowed=narrowed)
        return report

    def _request(self, checkout: Checkout, event: Event) -> tuple[Project, RunOptions]:
        source = checkout
        if self._inputs["server"]:
            server = tuple(self._inputs.words("server"))
            stand_in = None if self._inputs.names_a_config() else event.workflow
            source = WithServer(checkout.root, confined=True, server=server, workflow=stand_in)
        project, options = parse(self._inputs.run_arguments(), self.environ, source)
        return replace(project, checkout=checkout), options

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


def _is_narrowed(project: Project, options: RunOptions) -> bool:
    """Whether flags made this run measure something other than what the config says."""
    written = load_project(project.checkout, project.document, options.environ, {}).config
    return options.arms != ARMS or any(
        getattr(written, key) != getattr(project.config, key) for key in _SCOPE
    )


def _finish_folder(folder: Path, options: RunOptions, report: Report, *, narrowed: bool) -> None:
    try:
        for file in filter(None, [folder / SUMMARY, options.copies.get(SUMMARY)]):
            file.write_text(report.text, encoding="utf-8")
        (folder / NARROWED).unlink(missing_ok=True)
        if narrowed:
            (folder / NARROWED).write_text(
                "Flags narrowed this run, so any full run is a better reference.\n"
            )
    except OSError as error:
        workflow.annotate("warning", "The run folder is not whole", f"{error.filename}: {error.strerror}.")
