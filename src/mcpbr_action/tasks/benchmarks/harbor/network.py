"""Who gets a network in a task. Harbor gives one to all, unless the task says otherwise."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from mcpbr_action.config.settings import Config
from mcpbr_action.sandbox.interface import Sandbox
from mcpbr_action.server.blame import is_registry_outage
from mcpbr_action.tasks.benchmarks.harbor.task_toml import TaskToml
from mcpbr_action.util.errors import EngineLost, InfraError, UsageError
from mcpbr_action.util.text import one_line

_LONGEST_LINE = 1000
_ADDRESS = r"https?://(?!127\.|0\.0\.0\.0)(?P<host>[\w-]+(?:\.[\w-]+)+)"
_DOWNLOAD = re.compile(
    rf"""(?:curl|wget|git\ clone)\ .*{_ADDRESS}
    | (?:apt|apt-get|apk|dnf|yum)\ (?:-\S+\ +)*(?:install|update|add)\b
    | (?:(?:uv\ |python[\d.]*\ -m\ )?pip3?\ install | uvx | uv\ (?:add|sync|run\ .*--with)
        | npm\ (?:install|ci))
      \b(?!.*--(?:no-index|offline))(?!\ +(?:-e\ +)?[./]\S*$)""",
    re.VERBOSE,
)
_INSTALLER = re.compile(rf"(?:curl|wget) .*{_ADDRESS}.*\| *(?:ba)?sh\b")
_HERE_DOCUMENT = re.compile(r"""<<-?[ ]*['"]?(\w+)""")


@dataclass(frozen=True)
class Network:
    """The container starts on it, and is then on it only for those who may use it."""

    name: str
    for_agent: bool
    for_tests: bool

    async def prepare(self, sandbox: Sandbox) -> None:
        """Leaving also shows, before anything is spent, that the engine has it."""
        try:
            await sandbox.disconnect(self.name)
        except EngineLost:
            raise
        except InfraError as error:
            raise UsageError(
                f"A task needs the Docker network `{self.name}`, which the engine did not give it; "
                "name another in `task_network`.",
                str(error),
            ) from None
        if self.for_agent:
            await sandbox.connect(self.name)

    async def hand_to_tests(self, sandbox: Sandbox) -> None:
        if self.for_tests != self.for_agent:
            await (sandbox.connect if self.for_tests else sandbox.disconnect)(self.name)

    async def take_from_tests(self, sandbox: Sandbox) -> None:
        """So that grading can be tried again."""
        if self.for_tests != self.for_agent:
            await (sandbox.connect if self.for_agent else sandbox.disconnect)(self.name)


def network_of(
    shown: str, config: Config, settings: TaskToml, tests: Mapping[str, bytes], solution: Mapping[str, bytes]
) -> Network | None:
    """Raises UsageError for a task that cannot pass with what it would get."""
    offered = config.task_network != "none"
    tests_ask, agent_asks = (settings.asks_for_network(part) for part in (settings.verifier, settings.agent))
    if tests_ask is None:
        tests_ask = any(_DOWNLOAD.search(line) for name in tests for line in _commands(tests, name))
    for_tests = offered and tests_ask
    for_agent = offered and config.agent_network and agent_asks is not False
    # Where the author ruled a network out, `pip install` may well find its package installed.
    if not for_tests and (line := _certain(_DOWNLOAD if tests_ask else _INSTALLER, tests, "test.sh")):
        remedy = "set `task_network`" if tests_ask else 'set `network_mode = "public"` under `[verifier]`'
        raise UsageError(
            f"{shown}/tests/test.sh runs `{line}` and has no network, so no agent could pass; "
            f"{remedy}, or install that in the image."
        )
    if not for_agent and agent_asks is not False and (line := _certain(_DOWNLOAD, solution, "solve.sh")):
        raise UsageError(
            f"{shown}/solution/solve.sh runs `{line}`, and the agent has no network; "
            "set `agent_network: true`, or if the task can be solved without one, "
            '`network_mode = "no-network"` under `[agent]`.'
        )
    return Network(config.task_network, for_agent, for_tests) if for_agent or for_tests else None


def could_not_download(tests: Mapping[str, bytes], output: str) -> bool:
    """Only the tests' own installer counts: any other address may be the agent's to serve."""
    hosts = [found["host"] for line in _commands(tests, "test.sh") if (found := _INSTALLER.search(line))]
    failures = re.findall(r"(?m)^(?:curl: \((?:6|7|28|35)\)|wget: unable) .*", output)
    return is_registry_outage(output) or any(host in failure for host in hosts for failure in failures)


def _certain(download: re.Pattern[str], files: Mapping[str, bytes], name: str) -> str | None:
    """The first download that is neither indented under a condition nor allowed to fail."""
    lines = (line for line in _commands(files, name) if download.match(line) and "||" not in line)
    return next((one_line(line, 80) for line in lines), None)


def _commands(files: Mapping[str, bytes], name: str) -> list[str]:
    """A shell script's lines, less its comments and the files that it writes."""
    text = files.get(name, b"").decode(errors="replace") if name.endswith(".sh") else ""
    lines, until = [], None
    for line in text.replace("\\\n", " ").splitlines():
        if until:
            until = None if line.strip() == until else until
        elif not line.lstrip().startswith("#"):
            lines.append(line[:_LONGEST_LINE].rstrip())
            until = found[1] if (found := _HERE_DOCUMENT.search(lines[-1])) else None
    return lines
