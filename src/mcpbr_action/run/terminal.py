"""A run in a terminal or a CI step: its signals, its progress and its last words."""

from mcpbr_action.alerts.send import send_alerts
from mcpbr_action.record.run import Run
from mcpbr_action.report.console import console_summary
from mcpbr_action.run.flow import perform
from mcpbr_action.run.outputs import write_logs
from mcpbr_action.run.progress import open_progress
from mcpbr_action.run.request import RunRequest
from mcpbr_action.util.concurrency import run_with_signals
from mcpbr_action.util.text import loggable


def run_in_terminal(request: RunRequest) -> Run:
    """Raises UsageError, and then has spent nothing."""
    project = request.project
    with open_progress(request.environ, project.redact, verbose=request.verbose) as progress:
        run = run_with_signals(lambda interruption: perform(request, progress, interruption))
    print(f"\n{console_summary(run)}\n\nResults: {loggable(project.config.output_dir)}", flush=True)
    try:
        write_logs(run, request.folder, request.log_file, request.log_dir)
    except OSError as error:
        progress.say(
            f"Cannot write {error.filename}: {error.strerror}. The transcripts are in the run folder."
        )
    send_alerts(run, request.alerts, progress.say)
    return run
