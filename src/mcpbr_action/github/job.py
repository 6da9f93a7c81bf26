"""One step of a workflow, from its inputs to its exit status."""

import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from mcpbr_action.alerts.send import send_alerts
from mcpbr_action.checks.package.occasions import on_a_schedule
from mcpbr_action.cli import collect_garbage_rarely
from mcpbr_action.config.checkout import Checkout
from mcpbr_action.gate.verdict import parse_fail_on
from mcpbr_action.github import workflow_commands
from mcpbr_action.github.acceptance import read_acceptance
from mcpbr_action.github.artifacts import artifact_name, attempt_name, fetch_shards
from mcpbr_action.github.base import checked_out, revision, with_exact_base
from mcpbr_action.github.earlier_run import (
    forget_outage,
    judged_again,
    restore_earlier_run,
    results_in,
    still_stands,
    warn_of_paying_again,
)
from mcpbr_action.github.event import Event, read_event, short_ref
from mcpbr_action.github.fork_report import NothingToPost, post_fork_report
from mcpbr_action.github.publish import Publisher, Report
from mcpbr_action.github.reference_search import ReferenceChoice, choose_reference
from mcpbr_action.github.request import (
    Inputs,
    departures_of,
    read_merge_options,
    read_request,
    run_folder,
    with_credentials,
)
from mcpbr_action.github.runner_container import enter_container
from mcpbr_action.github.standing import standing_files_in, standing_of, with_outage_noted, write_standing
from mcpbr_action.github_api.client import Api
from mcpbr_action.record.base import Origin
from mcpbr_action.record.run import Run
from mcpbr_action.record.store import SUMMARY
from mcpbr_action.report.console import console_summary
from mcpbr_action.report.markdown import check_template
from mcpbr_action.run.merge import merge_folders
from mcpbr_action.run.outputs import write_copies
from mcpbr_action.run.request import RunRequest
from mcpbr_action.run.terminal import run_in_terminal
from mcpbr_action.util.errors import InfraError, McpbrError, UsageError
from mcpbr_action.util.secrets import Redactor, held_credentials

INTERRUPTED = 130
_CLOSED = "the pull request is closed"
_NO_SHARDS = (
    "No shard stored any results; see the shards' logs, "
    "and check that this job `needs` them and has the same `id`."
)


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
    # A shard's verdict is about its own tasks alone, and concludes nothing.
    concluded = {"conclusion": report.conclusion} if job.publisher else {}
    workflow_commands.set_outputs(job.environ, {**concluded, **report.outputs})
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
        self._on_enterprise_server = False

    def run(self, get_ready: Callable[[], None]) -> Report:
        event, leg = read_event(self.environ), self._inputs.leg()
        self._on_enterprise_server = event.on_enterprise_server
        url = self.environ.get("GITHUB_API_URL") or "https://api.github.com"
        api = Api(url, self.environ.get("GITHUB_TOKEN", ""), event.repository)
        publisher = Publisher(api, event, leg)
        merging = self._inputs["shard"] == "merge"
        # The second stage's own commit is the default branch's tip, which has no part in this.
        if not event.source and (merging or not self._inputs["shard"]):
            self.publisher = publisher

        checkout = self._inputs.checkout()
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
        began, request = time.monotonic(), read_request(self._inputs, checkout, event.workflow)
        self.redact, self.fail_on = request.project.redact, request.fail_on
        if request.shard:  # `extra-args` can say so too.
            if event.on_enterprise_server:
                raise UsageError("Shards cannot pass on their results on Enterprise Server; use one job.")
            self.publisher = None
        artifact = artifact_name(self._inputs.leg(), request.shard)
        folder = run_folder(checkout, request.project.config.output_dir)
        departures = departures_of(request, self._inputs)
        get_ready()

        accepted, notes = read_acceptance(api, event)
        request = replace(request, accept=request.accept or accepted, notes=(*request.notes, *notes))
        restored = restore_earlier_run(api, event, artifact, folder)
        earlier = results_in(folder) if restored else None
        if earlier and still_stands(earlier, event, accepted=request.accept):
            return self._repeat(earlier, request, template, artifact)
        if event.is_afterthought:
            raise NothingToPost(_CLOSED)
        with tempfile.TemporaryDirectory(prefix="mcpbr-reference-") as scratch:
            request, choice = self._with_reference_and_base(api, event, request, Path(scratch, "run"))
            if earlier and (run := judged_again(earlier, event, request)):
                return self._repeat(run, request, template, artifact)
            if earlier:
                forget_outage(earlier, folder)
            standing = standing_of(event, departures, choice)
            request = replace(
                request,
                notes=(*request.notes, *(() if restored else warn_of_paying_again(event, request))),
                origin=_origin(event),
                project=on_a_schedule(request.project) if event.name == "schedule" else request.project,
                becomes_reference=standing.becomes_reference,
                resume="if unchanged" if restored else request.resume,
                key_withheld=event.without_secrets,
            )
            # Set beforehand, so that the finished trials are uploaded even if this process is killed.
            self._store(folder, self._unless_it_displaces(artifact, event, earlier))
            try:
                run = run_in_terminal(request)
            except UsageError:
                workflow_commands.set_outputs(self.environ, {"results-path": ""})
                raise
        report = Report.of_run(run, template, request.fail_on)
        _finish_folder(folder, report, request.copies.get(SUMMARY), with_outage_noted(run, standing.files))
        if run.complete:
            self._store(folder, artifact, is_reference=standing.becomes_reference)
        if not self._inputs.suggests_a_fix():
            return report
        from mcpbr_action.github.suggestion import with_a_fix

        return with_a_fix(report, run, request, api, event, began=began, restored=restored)

    def _repeat(self, run: Run, request: RunRequest, template: str | None, artifact: str) -> Report:
        print(f"Only a label changed, so nothing is measured again.\n\n{console_summary(run)}", flush=True)
        self._store(request.folder, artifact)
        write_copies(request.folder, request.copies)
        report = Report.of_run(run, template, request.fail_on)
        _finish_folder(request.folder, report, request.copies.get(SUMMARY), {})
        return report.at_no_cost()

    def _with_reference_and_base(
        self, api: Api, event: Event, request: RunRequest, folder: Path
    ) -> tuple[RunRequest, ReferenceChoice]:
        wanted = short_ref(self._inputs["reference"])
        checkout = checked_out(request.project.checkout.top, event)
        event, notes = with_exact_base(api, event, checkout, wanted or event.default_branch)
        choice = self._reference(api, event, request, folder)
        # Against a named release, the commit before would excuse all that has broken since.
        if event.base_commit and wanted in ("", event.base_branch):
            commit, name = event.base_commit, event.base_branch
        else:
            commit, name = choice.commit or "", wanted or choice.branch
        return replace(
            request,
            reference=choice.reference,
            base=revision(api, commit, name, checkout) if commit else None,
            missed_reference=choice.lookup_failed or not (choice.reference or commit or choice.is_the_first),
            notes=(*request.notes, *notes, *choice.notes),
        ), choice

    def _merge(
        self, api: Api, event: Event, checkout: Checkout, template: str | None, get_ready: Callable[[], None]
    ) -> Report:
        leg, options = self._inputs.leg(), read_merge_options(self._inputs)
        self.fail_on = options.fail_on
        folder, artifact = run_folder(checkout, options.output_dir), artifact_name(leg)
        get_ready()

        with tempfile.TemporaryDirectory(prefix="mcpbr-shards-") as scratch:
            shards = fetch_shards(api, event.run_id, leg, Path(scratch))
            if not shards:
                raise NothingToPost(_CLOSED) if event.is_afterthought else InfraError(_NO_SHARDS)
            files = standing_files_in(shards)
            # When the label comes late, "re-run failed jobs" runs this one alone.
            accepted = not event.is_afterthought and read_acceptance(api, event)[0]
            run = merge_folders(shards, folder, accept=accepted)
            earlier = Path(scratch, "earlier")
            if event.on_branch and not run.complete and restore_earlier_run(api, event, artifact, earlier):
                artifact = self._unless_it_displaces(artifact, event, results_in(earlier))
        print(console_summary(run), flush=True)
        report = Report.of_run(run, template, options.fail_on)
        _finish_folder(folder, report, None, with_outage_noted(run, files))
        on_default_branch = event.on_branch and event.ref == event.default_branch
        self._store(folder, artifact, is_reference=run.complete and on_default_branch)
        if run.metadata.url != event.run_url:  # The shards repeated an earlier result.
            return report.at_no_cost()
        send_alerts(run, options.alerts, print)
        return report

    def _reference(self, api: Api, event: Event, request: RunRequest, folder: Path) -> ReferenceChoice:
        wanted, artifact = self._inputs["reference"], artifact_name(self._inputs.leg())
        if request.reference is None:
            choice = choose_reference(api, event, artifact, wanted, folder, for_shard=bool(request.shard))
            if choice.lookup_failed:
                workflow_commands.annotate("warning", "There is no reference", " ".join(choice.notes))
            return choice
        if wanted:
            raise UsageError("Give the input `reference` or `--baseline-results` in `extra-args`, not both.")
        return ReferenceChoice(request.reference, event.on_branch and event.ref == event.default_branch)

    def _unless_it_displaces(self, artifact: str, event: Event, earlier: Run | None) -> str:
        """The name for a run that is not complete. An upload replaces the earlier attempt's of that name."""
        good = event.on_branch and earlier and earlier.complete
        return attempt_name(self._inputs.leg(), event.attempt) if good else artifact

    def _store(self, folder: Path, artifact: str, *, is_reference: bool = False) -> None:
        """A later step uploads it, and fails the job if that is `required` and goes wrong."""
        outputs = {"artifact": artifact, "results-path": str(folder)}
        if self._on_enterprise_server:
            outputs["upload"] = "impossible"
        elif is_reference and (self.fail_on is None or "error" in self.fail_on):
            outputs["upload"] = "required"
        workflow_commands.set_outputs(self.environ, outputs)


def _origin(event: Event) -> Origin:
    return Origin(
        timestamp=datetime.now(UTC),
        commit=event.commit,
        ref=event.ref,
        pull_request=event.pull_request,
        url=event.run_url,
        scheduled=event.name == "schedule",
    )


def _finish_folder(folder: Path, report: Report, copy: Path | None, standing: Mapping[str, str]) -> None:
    try:
        write_standing(folder, standing)
        for file in filter(None, [folder / SUMMARY, copy]):
            file.write_text(report.text, encoding="utf-8")
    except OSError as error:
        workflow_commands.annotate(
            "warning", "The run folder is not whole", f"{error.filename}: {error.strerror}."
        )
