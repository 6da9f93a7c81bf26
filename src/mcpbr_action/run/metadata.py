"""A run's record before anything has been measured."""

from typing import TYPE_CHECKING

from mcpbr_action import __version__
from mcpbr_action.config.settings import Config
from mcpbr_action.record.run import Metadata, Run, Settings, Shard, TaskResult
from mcpbr_action.run.request import RunRequest

if TYPE_CHECKING:
    from mcpbr_action.tasks.task import Task

TRIALS_IN_A_REFERENCE = 3


def run_of_the_checks(request: RunRequest) -> Run:
    """All that a run of the checks alone has. One with tasks adds its settings."""
    project, shown = request.project, {"command", "args", "url", "image", "build"}
    metadata = Metadata(
        **request.origin.model_dump(),
        version=__version__,
        config_location=project.location("mcp_server"),
        working_directory=folder.as_posix() if (folder := project.checkout.subfolder).parts else None,
        mcp_server=project.config.mcp_server.model_dump(include=shown, exclude_none=True),
        scripted_model=request.scripted_model,
        accepted=request.accept,
        missed_reference=request.missed_reference,
    )
    enter_safeguards(metadata, project.config)
    run = Run(metadata=metadata)
    if request.base:
        where = {"commit": request.base.commit, "ref": request.base.name}
        kept = metadata.model_dump(include={"timestamp", "version", "config_location"})
        run.base = Run(metadata=Metadata(**kept, **where))
    return run


def enter_safeguards(metadata: Metadata, config: Config) -> None:
    checks = config.checks
    switches = [
        f"`checks.{key}`" for key in ("allow_writes", "all", "snapshot", "model") if getattr(checks, key)
    ]
    listed = [f"`{entry}` in `checks.{key}`" for key in ("call", "sarif") for entry in getattr(checks, key)]
    repeats = ["`checks.reliability`"] if checks.reliability > 1 else []
    metadata.safeguards = ["`checks`", *switches, *listed, *repeats] if checks.enabled else []
    metadata.ignored = list(config.replay.ignore)


def task_result(task: "Task") -> TaskResult:
    return TaskResult(
        instance_id=task.id,
        fingerprint=task.fingerprint,
        location=task.location,
        must_pass=task.must_pass,
        series=task.series.name if task.series else "",
    )


def new_run(request: RunRequest, model: str, reference: Run | None) -> Run:
    config = request.project.config
    run = run_of_the_checks(request)
    run.reference_notes = list(request.notes)
    run.metadata.gate = config.gate
    run.metadata.config = Settings(
        **config.model_dump(include=set(Settings.model_fields) - {"model", "trials", "agent_harness"}),
        model=model,
        trials=config.trials or (TRIALS_IN_A_REFERENCE if request.becomes_reference else 1),
    )
    if request.shard:
        index, count = request.shard
        run.shard = Shard(
            index=index, count=count, reference=reference.metadata.origin if reference else None
        )
    if not (request.reference or request.base or request.notes):
        run.reference_notes.append("There is no reference, so nothing was checked for regressions.")
    for_one_arm = ("system_prompt_append", "disallowed_native_tools")
    if unequal := [f"`{key}`" for key in for_one_arm if getattr(config.mcp_server, key)]:
        run.notes.append(
            f"The arms also differ in {' and '.join(unequal)}, so the lift is not the server's alone."
        )
    return run
