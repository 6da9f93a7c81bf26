"""The findings as SARIF 2.1.0, for code scanning."""

import json
from urllib.parse import quote

from mcpbr_action.record.run import Finding, Run
from mcpbr_action.report import checks
from mcpbr_action.util.json_data import Json, digest


def sarif_json(run: Run) -> bytes:
    # Code scanning ignores SARIF's `suppressions`, and would open an alert for each waived finding.
    findings = [found for found in checks.ranked_findings(run) if found.waived is None]
    rules = {found.rule: _rule(found) for found in reversed(findings)}
    finished = run.checks is not None and not run.checks.crashed
    scan = {
        "tool": {
            "driver": {
                "name": "mcpbr-action",
                "version": run.metadata.version,
                "rules": [rules[name] for name in sorted(rules)],
            }
        },
        # Without this, a server that never started would seem to have fixed every finding.
        "invocations": [{"executionSuccessful": finished}],
        "results": [_result(found, run) for found in findings],
    }
    document = {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [scan],
    }
    return json.dumps(document, indent=1).encode()


def _rule(found: Finding) -> Json:
    return {
        "id": found.rule,
        "shortDescription": {"text": found.rule.replace("-", " ").capitalize()},
        "help": {"text": found.fix},
        "properties": {"tags": list(filter(None, [found.family, found.owasp]))},
    }


def _result(found: Finding, run: Run) -> Json:
    location = run.metadata.from_the_top(found.location or run.metadata.config_location)
    place: Json = {
        "physicalLocation": {
            "artifactLocation": {"uri": quote(location.path)},
            "region": {"startLine": location.line},
        }
    }
    if found.tool:
        place["logicalLocations"] = [{"name": found.tool, "kind": "function"}]
    text = f"{f'{found.tool}: ' if found.tool else ''}{found.message} {found.fix}"
    result: Json = {
        "ruleId": found.rule,
        "level": found.severity,
        # In SARIF, square brackets make a link.
        "message": {"text": text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")},
        "locations": [place],
        "partialFingerprints": {"mcpbr/v1": digest(found.rule, found.tool, found.subject)},
        "properties": {"evidence": found.evidence},
    }
    if run.checks and run.checks.compared:
        result["baselineState"] = "new" if found.new else "unchanged"
    return result
