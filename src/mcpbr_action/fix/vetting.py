"""What the checks say of a wording. Its writer has read results that may have talked it into anything."""

from collections.abc import Sequence

from mcpbr_action.checks.assessment import assess
from mcpbr_action.checks.masking import as_observed
from mcpbr_action.config.project import Project
from mcpbr_action.fix.result import Candidate
from mcpbr_action.fix.wording import Edit, reworded
from mcpbr_action.record.run import Finding
from mcpbr_action.record.server_info import ServerInfo
from mcpbr_action.util.secrets import MASK


def findings_on(server: ServerInfo, project: Project) -> list[Finding]:
    """From its definitions alone."""
    _, findings = assess(as_observed(server, project.config.mcp_server.name), project.config.checks)
    return [found for found in findings if not found.waived]


def vetted(edits: Sequence[Edit], server: ServerInfo, project: Project) -> Candidate | str:
    """Or why it is not worth a trial."""
    if any(MASK.rstrip("]") in project.redact(edit.after) for edit in edits):
        return "it quotes a secret"
    before, now = (
        {(found.rule, found.tool, found.subject): found for found in findings_on(each, project)}
        for each in (server, reworded(server, edits))
    )
    new = [found for key, found in now.items() if key not in before]
    # A tool that is at last described truly may turn out to be a dangerous one.
    grave = [
        found.rule
        for found in new
        if (found.severity == "error" or found.family == "security") and found.rule != "dangerous-capability"
    ]
    if grave:
        return f"the rule `{grave[0]}` objects to it"
    return Candidate(
        edits=list(edits),
        findings_gone=list(dict.fromkeys(found.rule for key, found in before.items() if key not in now)),
        findings_new=list(dict.fromkeys(found.rule for found in new)),
    )
