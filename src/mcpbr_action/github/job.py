"""One step of a workflow, from its inputs to its exit status."""

import os
import sys
import tempfile
import traceback
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from mcpbr_action.alerts.send import send_alerts
from mcpbr_action.cli import collect_garbage_rarely
from mcpbr_action.config.checkout import Checkout
from mcpbr_action.gate.verdict import parse_fail_on
from mcpbr_action.github import workflow_commands
from mcpbr_action.github.artifacts import artifact_name, fetch_shards, restore_attempt
from mcpbr_action.github.client import Api
from mcpbr_action.github.event import Event, read_event
from mcpbr_action.github.fork_report import NothingToPost, post_fork_report
from mcpbr_action.github.publish import Publisher, Report
from mcpbr_action.github.reference_search import NARROWED, ReferenceChoice, choose_reference
from mcpbr_action.github.request import (
    Inputs,
    is_narrowed,
    read_merge_options,
    read_request,
    run_folder,
    with_credentials,
)
from mcpbr_action.github.runner_container import enter_container
from mcpbr_action.record.base import Origin
from mcpbr_action.record.store import SUMMARY
from mcpbr_action.report.console import console_summary
from mcpbr_action.report.markdown import check_template
from mcpbr_action.run.merge import merge_folders
from mcpbr_action.run.request import RunRequest
from mcpbr_action.run.terminal import run_in_terminal
from mcpbr_action.util.errors import InfraError, McpbrError, UsageError
from mcpbr_action.util.secrets import Redactor, held_credentials

INTERRUPTED = 130


def main(argv: list[str]) -> int:
    """With `--in-container`, the job's variables arrive on standard input, as `env -0` writes them."""
    collect_garbage_rarely()
    if argv == ["--in-container"]:
        container = enter_container(sys.stdin.buffer.read())
        return run_job(container.environ, container.ready)
    return run_job(os.environ)


def run_job(job_environ: Mapping[str, str], get_ready: Callable[[], None] = lambda: None) -> int:
    """`get_ready` is called once the inputs are known to be good, and before anything is written."""
    job = _Job(with_credentials(job_environ))
    try:
        report = job.run(get_ready)
    except KeyboardInterrupt:
        workflow_commands.set_outputs(job.environ, {"verdict": "error", "exit-code": str(INTERRUPTED)})
        return INTERRUPTED
    except NothingToPost as reason:
        print(f"Nothing to post: {reason}.", flush=True)
        workflow_commands.set_outputs(job.environ, {"verdict": "skipped", "exit-code": "0"})
        return 0
    except McpbrError as error:
        report = Report.of_error(error, job.redact, job.fail_on)
    except Exception:
        # Python would exit with 1, which blames the server.
        crash = InfraError("mcpbr-action itself failed; please report this.", traceback.format_exc())
        report = Report.of_error(crash, job.redact, job.fail_on)
    workflow_commands.set_outputs(job.environ, report.outputs)
    workflow_commands.add_summary(job.environ, report.text)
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
        merging = self._inputs["shard"] == "merge"
        # The second stage's own commit is the default branch's tip, which has no part in this.
        if not event.source and (merging or not self._inputs["shard"]):
            self.publisher = publisher

        checkout = Checkout(Path(self.environ["GITHUB_WORKSPACE"]), confined=True)
        if (template := self._inputs.template(checkout)) is not None:
            check_template(template)
        if event.source:
            fail_on = parse_fail_on(self._inputs["fail-on"])
            get_ready()
            return post_fork_report(publisher, event.source, artifact_name(leg), template, fail_on)
        return (self._merge if merging else self._measure)(api, event, checkout, template, get_ready)

    def _measure(
        self, api: Api, event: Event, checkout: Checkout, template: str | None, get_ready: Callable[[], None]
    ) -> Report:
        request = read_request(self._inputs, checkout, event.workflow)
        self.redact, self.fail_on = request.project.redact, request.fail_on
        if request.shard:  # `extra-args` can say so too.
            self.publisher = None
        artifact = artifact_name(self._inputs.leg(), request.shard)
        folder = run_folder(checkout, request.project.config.output_dir)
        narrowed = event.name == "workflow_dispatch" and is_narrowed(request)
        get_ready()

        with tempfile.TemporaryDirectory(prefix="mcpbr-reference-") as scratch:
            choice = self._reference(api, event, request, Path(scratch, "run"))
            restored = event.attempt > 1 and restore_attempt(api, event.run_id, artifact, folder)
            request = replace(
                request,
                origin=_origin(event),
                reference=choice.reference,
                becomes_reference=choice.becomes_reference and not (narrowed and choice.reference),
                notes=(*request.notes, *choice.notes),
                resume="if unchanged" if restored else request.resume,
                key_withheld=event.without_secrets and not self.environ.get("ANTHROPIC_API_KEY"),
            )
            # Set beforehand, so that the finished trials are uploaded even if this process is killed.
            workflow_commands.set_outputs(self.environ, {"artifact": artifact, "results-path": str(folder)})
            try:
                run = run_in_terminal(request)
            except UsageError:
                workflow_commands.set_outputs(self.environ, {"results-path": ""})
                raise
        report = Report.of_run(run, template, request.fail_on)
        _finish_folder(folder, report, request.copies.get(SUMMARY), narrowed=narrowed)
        return report

    def _merge(
        self, api: Api, event: Event, checkout: Checkout, template: str | None, get_ready: Callable[[], None]
    ) -> Report:
        leg, options = self._inputs.leg(), read_merge_options(self._inputs)
        self.fail_on = options.fail_on
        folder = run_folder(checkout, options.output_dir)
        get_ready()

        with tempfile.TemporaryDirectory(prefix="mcpbr-shards-") as scratch:
            shards = fetch_shards(api, event.run_id, leg, Path(scratch))
            narrowed = any((shard / NARROWED).exists() for shard in shards)
            run = merge_folders(shards, folder)
        print(console_summary(run), flush=True)
        report = Report.of_run(run, template, options.fail_on)
        _finish_folder(folder, report, None, narrowed=narrowed)
        workflow_commands.set_outputs(
            self.environ, {"artifact": artifact_name(leg), "results-path": str(folder)}
        )
        send_alerts(run, options.alerts, print)
        return report

    def _reference(self, api: Api, event: Event, request: RunRequest, folder: Path) -> ReferenceChoice:
        wanted, artifact = self._inputs["reference"], artifact_name(self._inputs.leg())
        if request.reference is None:
            choice = choose_reference(api, event, artifact, wanted, folder, for_shard=bool(request.shard))
            if choice.lookup_failed:
                workflow_commands.annotate("warning", "Nothing was compared", " ".join(choice.notes))
            return choice
        if wanted:
            raise UsageError("Give the input `reference` or `--baseline-results` in `extra-args`, not both.")
        return ReferenceChoice(request.reference, event.on_branch and event.ref == event.default_branch)


def _origin(event: Event) -> Origin:
    return Origin(
        timestamp=datetime.now(UTC),
        commit=event.commit,
        ref=event.ref,
        pull_request=event.pull_request,
        url=event.run_url,
    )


def _finish_folder(folder: Path, report: Report, copy: Path | None, *, narrowed: bool) -> None:
    try:
        for file in filter(None, [folder / SUMMARY, copy]):
            file.write_text(report.text, encoding="utf-8")
        (folder / NARROWED).unlink(missing_ok=True)
        if narrowed:
            (folder / NARROWED).write_text(
                "Flags narrowed this run, so any full run is a better reference.\n"
            )
    except OSError as error:
        workflow_commands.annotate(
            "warning", "The run folder is not whole", f"{error.filename}: {error.strerror}."
        )
