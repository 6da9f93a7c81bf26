"""The checks and secrets: rules judge what the server really sent, and findings quote it masked."""

from collections import defaultdict

from mcpbr_action.checks.assessment import assess
from mcpbr_action.checks.credentials import credentials
from mcpbr_action.checks.definitions import parsed
from mcpbr_action.checks.observations import Observations
from mcpbr_action.config.project import Project
from mcpbr_action.record.check_report import CheckReport, waiver_reason
from mcpbr_action.record.run import Finding
from mcpbr_action.record.server_info import ServerInfo
from mcpbr_action.util.masks import unnumbered

# These say what kind of credential they saw, and are written never to quote it.
_ABOUT_SECRETS = ("secret-in-definition", "secret-in-result")
_DECISIVE = ("grade", "score", "families", "pass_all_k", "working")


def as_observed(server: ServerInfo, name: str) -> Observations:
    """What a trial's handshake shows, for a server that the probe does not see."""
    tools = [
        {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema}
        for tool in server.tools
    ]
    return Observations(tools=tools, instructions=server.instructions, server_name=name, abridged=True)


def masked(seen: Observations, project: Project) -> Observations:
    """Without secrets. From now on, a credential in its definitions is masked like a configured one."""
    project.redact.spare_names(seen.tools)
    project.redact.add(
        found.secret
        for passage in parsed(seen).passages
        for found in credentials(passage.text)
        if not waiver_reason(project.config.checks.waivers, "secret-in-definition", passage.tool)
    )
    return seen.redacted(project.redact)


def masked_server(server: ServerInfo, project: Project) -> ServerInfo:
    """The same for a handshake, which every shard makes, whether or not it runs the checks."""
    masked(as_observed(server, project.config.mcp_server.name), project)
    return server.mapped(unnumbered).redacted(project.redact)


def assess_masked(
    real: Observations, shown: Observations, project: Project
) -> tuple[CheckReport, list[Finding]]:
    """The outcome for `real`, in the words for `shown`.

    Masking the findings afterwards would not do: a rule may quote a part of a secret, or change its form.
    """
    report, findings = assess(shown, project.config.checks)
    if real is shown:
        return report, findings
    decided, deserved = assess(real, project.config.checks)
    decided = decided.redacted(project.redact)
    broken = {tool: report.broken.get(tool, "") for tool in decided.broken}
    report = report.model_copy(
        update={name: getattr(decided, name) for name in _DECISIVE} | {"broken": broken}
    )
    worded: dict[object, list[Finding]] = defaultdict(list)
    for found in findings:
        worded[found.rule, found.tool, found.severity].append(found)
    deserved = [found.redacted(project.redact) for found in deserved]
    return report, [_worded(found, worded[found.rule, found.tool, found.severity]) for found in deserved]


def _worded(found: Finding, alike: list[Finding]) -> Finding:
    """Takes the one that it uses out of `alike`."""
    if alike:
        return alike.pop(
            next((index for index, each in enumerate(alike) if each.subject == found.subject), 0)
        )
    if found.rule in _ABOUT_SECRETS:
        return found
    message = "What this rule found is in a masked value."
    return found.model_copy(update={"message": message, "evidence": "", "subject": ""})
