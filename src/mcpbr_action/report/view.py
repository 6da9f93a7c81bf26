"""A run as a reader meets it. The comment and the console only lay this out.

To report something new, add a sentence to `facts` or `notes`, or a table to `sections`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from mcpbr_action.gate.open_questions import OpenQuestions, open_questions
from mcpbr_action.record.run import Problem, Run, Verdict
from mcpbr_action.report import checks, tables, wording
from mcpbr_action.report.accepting import accepted_sentences, ways_to_accept
from mcpbr_action.report.headline import headline_with
from mcpbr_action.report.phrase import Phrase, prose
from mcpbr_action.report.reservations import drift_sentence, reservations
from mcpbr_action.report.tables import Table
from mcpbr_action.report.wording import replay_sentence
from mcpbr_action.util.text import clip, printable

MOST_CAUSES = 10
LONGEST_LOG = 3000


@dataclass(frozen=True)
class Cause:
    text: Phrase
    log: str = ""


@dataclass(frozen=True)
class View:
    verdict: Verdict
    headline: str
    causes: list[Cause]
    scores: Table
    facts: list[str]
    notes: list[Phrase]
    sections: dict[str, Table]
    provenance: Phrase
    partial: bool = False
    more_causes: int = 0
    ways_to_accept: Sequence[Phrase] = ()
    shortened: bool = False

    @classmethod
    def of(cls, run: Run) -> Self:
        questions = open_questions(run)
        causes = _causes(run, questions)
        lift = [wording.lift_sentence(run.summary.lift)] if run.summary.lift else []
        findings, found = checks.findings(run), checks.facts(run)
        return cls(
            verdict=run.verdict,
            headline=headline_with(run, questions),
            partial=questions.leave_partial(run),
            causes=causes[:MOST_CAUSES],
            more_causes=len(causes[MOST_CAUSES:]),
            ways_to_accept=ways_to_accept(run),
            scores=tables.scores(run),
            facts=[
                *lift,
                *found,
                *filter(None, [drift_sentence(run), wording.spend_sentence(run), replay_sentence(run)]),
            ],
            notes=wording.caveats(run),
            sections={"tasks": tables.tasks(run), "findings": findings, "tools": tables.tool_use(run)}
            | checks.sections(run),
            provenance=wording.provenance(run),
        )

    @property
    def heading(self) -> Phrase:
        return prose(self.headline)

    @property
    def behaviour(self) -> Table:
        """The first rows, for the top of a comment. With more, the whole table is also folded below."""
        return self.sections["behaviour"].first(MOST_CAUSES)

    @property
    def behaviour_sentence(self) -> Phrase:
        return prose(self.sections["behaviour"].caption)

    def with_rows(self, count: int) -> Self:
        """This view with at most `count` rows in each folded section."""
        sections = {name: table.first(count) for name, table in self.sections.items()}
        return replace(self, sections=sections, shortened=True)

    def with_causes(self, count: int) -> Self:
        """This view with at most `count` causes and notes, and short logs."""
        return replace(
            self,
            causes=[Cause(cause.text, clip(cause.log, 300)) for cause in self.causes[:count]],
            more_causes=self.more_causes + len(self.causes[count:]),
            notes=self.notes[:count],
            shortened=True,
        )


def _causes(run: Run, questions: OpenQuestions) -> list[Cause]:
    """The change's edits, then the problems in order. The first one's title is already the headline."""
    regressions = [Cause(story) for story in wording.regressions(run).values()]
    others = wording.other_problems(run)
    causes = [Cause(prose(edit, 1000)) for edit in run.edits]
    for index, problem in enumerate(run.problems):
        if problem in others:
            causes.append(_cause(problem, titled=index > 0))
        else:
            causes += regressions
            regressions = []
    remarks = map(Cause, [*accepted_sentences(run), *reservations(run, questions)])
    return [cause for cause in (*causes, *regressions, *remarks) if cause.text or cause.log]


def _cause(problem: Problem, *, titled: bool) -> Cause:
    title = Phrase(prose(problem.title), ": " if problem.detail else ".") if titled else ""
    log = printable(clip(problem.log.strip("\r\n"), LONGEST_LOG)).rstrip()
    return Cause(Phrase(title, prose(problem.detail, 1000)), log)
