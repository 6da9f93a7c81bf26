"""What an alert says, as plain text."""

from dataclasses import dataclass
from typing import Self

from mcpbr_action.record.run import Run
from mcpbr_action.util.text import one_line, plural


@dataclass(frozen=True)
class Message:
    title: str
    lines: list[str]
    link: str

    @classmethod
    def of(cls, run: Run) -> Self:
        origin = run.metadata
        regressed = run.comparison.having("regressed") if run.comparison else []
        what = f"{plural(len(regressed), 'task')} regressed" if regressed else run.problems[0].title
        where = f"pull request #{origin.pull_request}" if origin.pull_request else origin.ref
        places = filter(None, [run.server.name if run.server else "", where, origin.short_commit])
        lines = [
            f"Verdict: {run.verdict}. {', '.join(places)}".strip(),
            *(f"{each.title}. {each.detail}" for each in run.problems if each.kind != "regression"),
            *(
                f"{each.task_id}: passed {each.before} before, {each.now} now. {each.detail}"
                for each in regressed
            ),
        ]
        return cls(one_line(f"mcpbr-action: {what}", 150), list(map(one_line, lines)), origin.url or "")

    def body(self, limit: int) -> str:
        """As many whole lines as fit in `limit` characters, and a count of the rest."""
        room = limit - len("And 1,000,000 more.")
        kept: list[str] = []
        for line in self.lines:
            room -= len(line) + 1
            if room < 0:
                return "\n".join([*kept, f"And {len(self.lines) - len(kept):,} more."])
            kept.append(line)
        return "\n".join(kept)
