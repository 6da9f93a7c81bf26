"""A run in a terminal or a CI step: its signals, its progress and its last words."""

import signal

import anyio

from mcpbr_action.alerts import send_alerts
from mcpbr_action.config.project import Project
from mcpbr_action.core.options import RunOptions
from mcpbr_action.pipeline.job import Job
from mcpbr_action.pipeline.logs import write_logs
from mcpbr_action.pipeline.progress import open_progress
from mcpbr_action.record.run import Run
from mcpbr_action.report.console import console_summary
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.text import loggable


def execute(project: Project, options: RunOptions) -> Run:
    """Raises UsageError, and then has spent nothing."""
    with open_progress(options.environ, project.redact, verbose=options.verbose) as progress:
        job = Job(project, options, progress)
        run = anyio.run(_until_signalled, job)
    print(f"\n{console_summary(run)}\n\nResults: {loggable(project.config.output_dir)}", flush=True)
    try:
        write_logs(run, project.checkout.path(project.config.output_dir), options.log_file, options.log_dir)
    except OSError as error:
        progress.say(
            f"Cannot write {error.filename}: {error.strerror}. The transcripts are in the run folder."
        )
    send_alerts(run, options.alerts, progress.say)
    return run


async def _until_signalled(job: Job) -> Run:
    # The receiver stays open to the end, so that a second signal cannot cut the clean-up short.
    with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:

        async def watch() -> None:
            async for _ in signals:
                job.interrupt()

        async with plain_task_group() as background:
            background.start_soon(watch)
            run = await job.run()
            background.cancel_scope.cancel()
    return run
