"""What to point at in the pull request's files."""

from dataclasses import dataclass, replace

from mcpbr_action.record.base import Location
from mcpbr_action.record.run import Run, Severity
from mcpbr_action.report import checks, wording
from mcpbr_action.report.accepting import IF_MEANT, how_to_accept
from mcpbr_action.util.text import clip, one_line, printable

# Within GitHub's limits for both check runs and workflow commands.
LONGEST_TITLE = 255
LONGEST_MESSAGE = 4000


@dataclass(frozen=True)
class Annotation:
    level: Severity
    location: Location
    title: str
    message: str


def annotations(run: Run) -> list[Annotation]:
    """Plain text, with what decides the verdict first, because GitHub shows only the first few."""
    config = run.metadata.config_location
    locations = {task.instance_id: task.location for task in run.tasks}
    locations |= {task: change.location for task, change in wording.changes(run).items() if change.location}
    level: Severity = "warning" if wording.regressions_allowed(run) else "error"
    problems = [
        _annotation(
            "error",
            problem.location or config,
            problem.title,
            problem.detail,
            how_to_accept(problem),
            problem.log,
        )
        for problem in wording.other_problems(run)
    ]
    regressions = [
        _annotation(level, locations.get(task, config), f"{one_line(task)} regressed", str(story), IF_MEANT)
        for task, story in wording.regressions(run).items()
    ]
    findings = [
        _annotation(
            found.severity,
            found.location or config,
            f"{found.rule}: {found.tool}" if found.tool else found.rule,
            found.message,
            found.fix,
        )
        for found in checks.ranked_findings(run)
        # Every pull request would otherwise be marked with what it did not cause.
        if not checks.standing(found)
    ]
    notes = [*problems, *regressions, *findings]
    return [replace(note, location=run.metadata.from_the_top(note.location)) for note in notes]


def _annotation(level: Severity, location: Location, title: str, *paragraphs: str) -> Annotation:
    # GitHub refuses an empty message.
    message = "\n\n".join(filter(None, map(str.strip, paragraphs))) or title
    return Annotation(
        level, location, one_line(title, LONGEST_TITLE), printable(clip(message, LONGEST_MESSAGE))
    )
