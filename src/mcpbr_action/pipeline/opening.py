"""A run's record before anything has been measured."""

from pathlib import Path

from mcpbr_action import __version__
from mcpbr_action.config.project import Project
from mcpbr_action.core.options import RunOptions
from mcpbr_action.record.run import Metadata, Run, Settings, Shard
from mcpbr_action.record.store import read_run
from mcpbr_action.util.errors import UsageError

TRIALS_IN_A_REFERENCE = 3


def blank_run(project: Project, options: RunOptions, model: str, reference: Run | None) -> Run:
    config, server = project.config, project.config.mcp_server
    settings = Settings(
        **config.model_dump(include=set(Settings.model_fields) - {"model", "trials", "agent_harness"}),
        model=model,
        trials=config.trials or (TRIALS_IN_A_REFERENCE if options.becomes_reference else 1),
    )
    metadata = Metadata(
        **options.origin.model_dump(),
        version=__version__,
        config=settings,
        gate=config.gate,
        config_location=project.location("mcp_server"),
        mcp_server=server.model_dump(include={"command", "args", "url", "image", "build"}, exclude_none=True),
        scripted_model=options.scripted_model,
    )
    run = Run(metadata=metadata, reference_notes=list(options.notes))
    if options.shard:
        index, count = options.shard
        run.shard = Shard(
            index=index, count=count, reference=reference.metadata.origin if reference else None
        )
    if not options.reference and not options.notes:
        run.reference_notes.append("There is no reference, so nothing was checked for regressions.")
    if unequal := [
        f"`{key}`" for key in ("system_prompt_append", "disallowed_native_tools") if getattr(server, key)
    ]:
        run.notes.append(
            f"The arms also differ in {' and '.join(unequal)}, so the lift is not the server's alone."
        )
    return run


def read_reference(options: RunOptions, output: Path) -> Run | None:
    if options.reference is None:
        return None
    path = options.reference.path.resolve()
    if output in (path, path.parent if path.is_file() else None):
        raise UsageError("This run would overwrite its own reference; choose another --output-dir.")
    return read_run(path)
