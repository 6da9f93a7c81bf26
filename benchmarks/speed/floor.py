"""The same trials with no harness: containers started and removed, Claude Code, and the test script.

Nothing is isolated, relayed, recorded or compared, and no interpreter has to start. Claude Code reaches the
model over the host's network, and starts the server itself.
"""

import json
import os
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import docker
from docker.types import Mount

from benchmarks.speed import toy
from benchmarks.speed.measuring import require
from benchmarks.speed.rig import IMAGE, Rig, expected
from mcpbr_action.agents.claude_code import launch
from mcpbr_action.demo.scripted_model import ScriptedModel
from mcpbr_action.record.model_aliases import MODEL_ALIASES
from mcpbr_action.record.trial import ARMS
from mcpbr_action.util.json_data import Json

_SERVER = {"mcpServers": {"docs": {"command": "python3", "args": ["/opt/rig/server.py"]}}}
# The product's flags, less the streams by which it drives the CLI.
_FLAGS = [flag for flag in launch._FLAGS if "stream-json" not in flag and flag != "--verbose"]


def time_the_floor(rig: Rig, count: int, model: ScriptedModel) -> float:
    trials = [(row, arm) for row in rig.rows(count) for arm in ARMS]
    began = time.monotonic()
    with ThreadPoolExecutor(toy.CONCURRENCY) as pool:
        solved = sum(pool.map(lambda trial: _trial(*trial, model), trials))
    elapsed = time.monotonic() - began
    require(solved == sum(expected(count).values()), f"the floor solved {solved} of {len(trials)} trials")
    return elapsed


def _trial(row: Json, arm: str, model: ScriptedModel) -> bool:
    flags = [*_FLAGS, f"--model={MODEL_ALIASES['sonnet']}", f"--tools={','.join(launch.OWN_TOOLS)}"]
    variables = launch._VARIABLES | model.environ | {"ENABLE_TOOL_SEARCH": "false"}
    workspace = Mount("/testbed", f"mcpbr-floor-{uuid.uuid4().hex}")
    with closing(docker.from_env(version="1.41")) as engine:

        def run(image: str, argv: list[str], network: str = "none") -> tuple[int, bytes]:
            container = engine.containers.run(
                image,
                entrypoint=argv,
                working_dir="/testbed",
                environment=variables,
                mounts=[workspace],
                network_mode=network,
                network_disabled=network == "none",
                detach=True,
            )
            try:
                return container.wait()["StatusCode"], container.logs()
            finally:
                container.remove(force=True)

        try:
            if arm == "mcp":
                flags.append(f"--mcp-config={json.dumps(_SERVER)}")
            run(IMAGE, ["/opt/claude-real", *flags, "--", row["problem_statement"]], "host")
            if arm == "mcp":
                # Stands for the server's own container.
                run(os.environ["MCPBR_ACTION_IMAGE"], ["true"])
            return b" 61 passed" in run(IMAGE, ["bash", "-c", toy.eval_script(row)])[1]
        finally:
            engine.api.remove_volume(workspace["Source"], force=True)
