"""The rules' page of the manual, made from the rules. `python -m mcpbr_action.checks.rule_docs` prints it."""

from typing import get_args

from mcpbr_action.checks.clients.profile import ClientRule
from mcpbr_action.checks.clients.profiles import PROFILES
from mcpbr_action.checks.grading import WEIGHTS
from mcpbr_action.checks.rule import Rule, all_rules
from mcpbr_action.record.check_report import BREAKING_CHANGE, Family

# It needs two runs, so the gate applies it.
_BREAKING = Rule(
    id=BREAKING_CHANGE,
    family="contract",
    severity="error",
    finds="Against the snapshot or the reference: a removed tool or parameter, a schema that refuses "
    "a call which it accepted, or a result that promises less. "
    "Against the reference, also a read-only tool that worked and now breaks down on every call. "
    "It fails the run and does not change the grade.",
    why="Prompts, scripts and clients that were written for the old definition stop working.",
    fix="Keep the old form working beside the new one. If the break is meant, update the snapshot "
    "or waive it.",
    owasp=None,
    live=False,
    inspect=lambda _: (),
)


def explanations() -> dict[str, Rule]:
    return dict(sorted((all_rules() | {BREAKING_CHANGE: _BREAKING}).items()))


def rules_page() -> str:
    parts = [
        "# Rules",
        "<!-- Made by: python -m mcpbr_action.checks.rule_docs > docs/rules.md -->",
        "Each rule of the [checks](checks.md), with the worst severity that it reports. "
        "A live rule needs a running server, and is not measured on a dump.",
    ]
    for family in get_args(Family):
        parts.append(
            f"## {family.capitalize()} ({f'weight {WEIGHTS[family]}' if family in WEIGHTS else 'no weight'})"
        )
        for each in explanations().values():
            if each.family == family:
                marks = [
                    each.severity.capitalize(),
                    "live" if each.live else "",
                    each.owasp and f"OWASP {each.owasp}",
                ]
                parts += [
                    f"### {each.id}",
                    f"{', '.join(filter(None, marks))}. {each.finds}",
                    f"- **Why:** {each.why}\n- **Fix:** {each.fix}",
                ]
    return "\n\n".join([*parts, *_profiles()])


def _profiles() -> list[str]:
    parts = [
        "## Clients",
        "What each client minds. [Clients](clients.md) explains the columns, and what fails a job.",
    ]
    for client, profile in PROFILES.items():
        name = profile.naming.full("SERVER", "TOOL")
        rewrites = "; ".join(each.does for each in profile.rewrites)
        parts += [
            f"### {profile.title}",
            f"`{client}`. A tool's name is taken to be `{name}`." + (f" It {rewrites}." if rewrites else ""),
            "\n".join(
                [
                    "| Given | Effect | Known | Source | Date |",
                    "|---|---|---|---|---|",
                    *map(_row, profile.rules),
                ]
            ),
        ]
    return parts


def _row(rule: ClientRule) -> str:
    given = rule.trait.value.format(limit=f"{rule.limit or 0:,}")
    effect = f"{rule.effect}: it {rule.how}" if rule.how else rule.effect
    return f"| {given} | {effect} | {rule.source.known} | {rule.source.where} | {rule.source.date} |"


if __name__ == "__main__":
    print(rules_page())
