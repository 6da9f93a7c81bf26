"""A run's record before anything has been measured."""

from mcpbr_action import __version__
from mcpbr_action.record.run import Metadata, Run, Settings, Shard
from mcpbr_action.run.request import RunRequest

TRIALS_IN_A_REFERENCE = 3


def metadata_of(request: RunRequest) -> Metadata:
    """All that a run of the checks alone has. One with tasks adds its settings."""
    project, shown = request.project, {"command", "args", "url", "image", "build"}
    return Metadata(
        **request.origin.model_dump(),
        version=__version__,
        config_location=project.location("mcp_server"),
        mcp_server=project.config.mcp_server.model_dump(include=shown, exclude_none=True),
        scripted_model=request.scripted_model,
    )


def new_run(request: RunRequest, model: str, reference: Run | None) -> Run:
    config = request.project.config
    run = Run(metadata=metadata_of(request), reference_notes=list(request.notes))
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
    if not request.reference and not request.notes:
        run.reference_notes.append("There is no reference, so nothing was checked for regressions.")
    for_one_arm = ("system_prompt_append", "disallowed_native_tools")
    if unequal := [f"`{key}`" for key in for_one_arm if getattr(config.mcp_server, key)]:
        run.notes.append(
            f"The arms also differ in {' and '.join(unequal)}, so the lift is not the server's alone."
        )
    return run
