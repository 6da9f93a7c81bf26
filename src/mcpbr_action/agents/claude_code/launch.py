"""Starting the CLI in a task's container, and leaving no trace of it there."""

import json
import secrets
import shlex
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import anyio

from mcpbr_action.agents.claude_code.download import FOLDER
from mcpbr_action.agents.claude_code.relay import BUSYBOX, SCRATCH, START, Relay
from mcpbr_action.agents.interface import Assignment
from mcpbr_action.sandbox.interface import Process, Sandbox
from mcpbr_action.util.errors import InfraError

# No sub-agents, whose calls the turn limit would miss, and nothing that needs a network or a person.
OWN_TOOLS = ("Bash", "Edit", "Glob", "Grep", "NotebookEdit", "Read", "Write")

_STOP_SECONDS = 60
_NEVER_MS = "2000000000"
_FLAGS = (
    "--print",
    "--verbose",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--dangerously-skip-permissions",
    "--no-session-persistence",
    # It is part of the paths in which long output is kept, and a replayed reply may name one.
    "--session-id=00000000-0000-4000-8000-000000000000",
    # The task's repository has no say in what is measured.
    "--setting-sources=",
    "--strict-mcp-config",
    "--disable-slash-commands",
)
_VARIABLES = {
    "IS_SANDBOX": "1",
    "CLAUDE_CONFIG_DIR": f"{SCRATCH}/config",
    "CLAUDE_CODE_TMPDIR": SCRATCH,
    "CLAUDE_ENV_FILE": f"{SCRATCH}/before-command",
    "CLAUDE_CODE_ATTRIBUTION_HEADER": "0",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    # These would make model calls outside the one conversation.
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "DISABLE_COMPACT": "1",
    # Retries and deadlines are the gateway's and the runner's.
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1",
    "API_FORCE_IDLE_TIMEOUT": "0",
    "API_TIMEOUT_MS": _NEVER_MS,
    "CLAUDE_ENABLE_STREAM_WATCHDOG": "0",
    "CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS": _NEVER_MS,
    "CLAUDE_STREAM_IDLE_TIMEOUT_MS": _NEVER_MS,
    "CLAUDE_CODE_SDK_MCP_TOOL_IDLE_TIMEOUT": "0",
    "MCP_TOOL_TIMEOUT": _NEVER_MS,
}
# The CLI gets a home of its own. The agent's commands get the image's, and no way to the model.
_LAUNCH = f"""set -e
command -v bash >/dev/null || {{ echo 'There is no bash.' >&2; exit 127; }}
printf '%s\\n' 'export HOME="$MCPBR_HOME"' 'unset MCPBR_HOME ANTHROPIC_API_KEY ANTHROPIC_BASE_URL' "$1" \
    >"$CLAUDE_ENV_FILE"
shift
export MCPBR_HOME="$HOME" HOME={SCRATCH} no_proxy="127.0.0.1${{no_proxy:+,$no_proxy}}"
exec {FOLDER}/claude "$@"
"""
# The CLI, the relay and all below them. What the agent has detached stays, since a task may ask for a
# running service. Each is frozen first, so that none can start another or lose its parent meanwhile.
_STOP = f"""
doomed=' ' more=yes
while [ "$more" ]; do
    more=
    for entry in /proc/[0-9]*; do
        pid=${{entry#/proc/}}
        case "$doomed$$ " in *" $pid "*) continue ;; esac
        read -r stat <$entry/stat || continue
        set -- ${{stat##*) }}
        case "$doomed" in
            *" $2 "*) ;;
            *) [ $entry/exe -ef {FOLDER}/claude ] || [ $entry/exe -ef {BUSYBOX} ] || continue ;;
        esac
        kill -STOP $pid
        doomed="$doomed$pid " more=yes
    done
done
kill -KILL $doomed
exec {BUSYBOX} rm -rf {SCRATCH}
"""


@dataclass(frozen=True)
class CliSettings:
    release: str
    model: str
    tool_search: bool
    betas: bool = True
    """Bedrock and Vertex refuse some of the API's beta features, and the CLI sees only the relay."""
    key: str = field(default_factory=lambda: f"relay-{secrets.token_hex(8)}")
    """Tells the CLI's requests from those of other programs. It opens nothing but the relay."""


def cannot_run(sandbox: Sandbox, log: str) -> InfraError:
    return InfraError(
        f"Claude Code cannot run in the image {sandbox.image}: it needs bash, glibc 2.26 or later, a "
        "writable /tmp and the engine's own architecture; use another, or set `agent_harness: builtin`.",
        log,
    )


@asynccontextmanager
async def running(assignment: Assignment, settings: CliSettings) -> AsyncIterator[tuple[Process, Relay]]:
    sandbox = assignment.sandbox
    assert sandbox
    async with sandbox.spawn([BUSYBOX, "sh", "-c", START]) as carrier:
        relay = Relay(carrier)
        if not (address := await relay.address()):
            raise cannot_run(sandbox, carrier.stderr)
        env = _VARIABLES | {
            "ANTHROPIC_BASE_URL": address,
            "ANTHROPIC_API_KEY": settings.key,
            "ENABLE_TOOL_SEARCH": str(settings.tool_search).lower(),
        }
        env |= {} if settings.betas else {"CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS": "1"}
        argv = [BUSYBOX, "sh", "-c", _LAUNCH, "sh", assignment.task.shell_setup]
        async with sandbox.spawn([*argv, *_flags(assignment, settings)], env=env) as cli:
            try:
                yield cli, relay
            finally:
                # While its streams are open: a CLI that left by itself would orphan its commands.
                await _stop(sandbox)


async def _stop(sandbox: Sandbox) -> None:
    script = shlex.join(["exec", BUSYBOX, "sh", "-c", _STOP])
    with anyio.CancelScope(shield=True):
        if (await sandbox.run(script, timeout=_STOP_SECONDS, brief=True)).timed_out:
            raise InfraError(f"Claude Code could not be stopped within {_STOP_SECONDS} s.")


def _flags(assignment: Assignment, settings: CliSettings) -> list[str]:
    displaced = {name.lower() for name in assignment.server_displaces}
    tools = [name for name in OWN_TOOLS if name.lower() not in displaced]
    tools += ["ToolSearch"] if settings.tool_search else []
    flags = [*_FLAGS, f"--model={settings.model}", f"--tools={','.join(tools)}"]
    # Such as `Bash(grep *)`.
    flags += [f"--disallowedTools={rule}" for rule in assignment.server_displaces if "(" in rule]
    if assignment.server_tools:
        # A server of this type speaks over the CLI's own standard streams.
        servers = {assignment.server_name: {"type": "sdk", "name": assignment.server_name}}
        flags.append(f"--mcp-config={json.dumps({'mcpServers': servers})}")
    if assignment.server_prompt.strip():
        flags.append(f"--append-system-prompt={assignment.server_prompt}")
    return flags
