"""`fix`, step by step. Each function is followed by those that it calls."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal

import anyio

from mcpbr_action.fix import decision
from mcpbr_action.fix.aim import RULES_OF_WORDING, Aim, Observed, aim_at, in_need
from mcpbr_action.fix.applying import StillPatched, try_patch
from mcpbr_action.fix.proof import Proof
from mcpbr_action.fix.proposals import propose
from mcpbr_action.fix.result import FOLDER, PATCH, RESULT, FixResult, read_result
from mcpbr_action.fix.source.patch import FileChange, NoPatch, Source, unified_diff
from mcpbr_action.fix.subject import Subject, open_subject
from mcpbr_action.fix.survey import EarlierRun, check_before_spending, survey
from mcpbr_action.fix.trials import Trials
from mcpbr_action.fix.vetting import findings_on, vetted
from mcpbr_action.fix.wording import Place, texts_of
from mcpbr_action.model.gateway import Gateway, Meter
from mcpbr_action.record.folder_lock import locked
from mcpbr_action.record.run import Finding
from mcpbr_action.record.store import SPEND, RunFolder
from mcpbr_action.run.earlier_spend import count_earlier_spend
from mcpbr_action.run.progress import Progress
from mcpbr_action.run.request import RunRequest
from mcpbr_action.util.errors import InfraError, McpbrError, UsageError, own_fault
from mcpbr_action.util.text import first_few, one_line, plural
from mcpbr_action.util.validation import suggest


@dataclass(frozen=True)
class FixRequest:
    run: RunRequest
    tool: str | None = None
    candidates: int = 3
    trials: int = 3
    proposer: str | None = None
    failures: Path | None = None
    """An earlier run, which says what fails."""
    saved: Path | None = None
    """An earlier result, which takes the place of all proposing and measuring."""
    patch: Literal["show", "check", "apply"] = "show"
    """`check` applies it only for as long as it takes to see that it works."""
    unproven: bool = False
    """Check or apply a wording that is not proven too, unless it is worse."""
    within_the_runs_budget: bool = False
    """Go on with the ledger of the run in the same folder, so that the two, and any re-run, share one cap."""

    @property
    def folder(self) -> Path:
        return self.run.folder / FOLDER


@dataclass
class Fix:
    result: FixResult
    changes: Sequence[FileChange] = field(default_factory=list)
    no_patch: McpbrError | None = None
    checked: bool = False
    """With `changes`, the server listed the new wording."""
    interrupted: bool = False

    @property
    def still_patched(self) -> bool:
        return isinstance(self.no_patch, StillPatched)


async def perform_fix(request: FixRequest, progress: Progress, interruption: anyio.CancelScope) -> Fix:
    """What it raises, it raises before any trial. After that, what was measured is saved however it ends."""
    project = request.run.project
    fix = Fix(read_result(request.saved) if request.saved else FixResult())
    earlier = EarlierRun.read(request.failures) if request.failures else None
    if request.patch != "show" and not project.config.mcp_server.command:
        raise UsageError(
            "A patch can be checked only on a server that the config starts, and this one is a `url`."
        )
    async with contextlib.AsyncExitStack() as cleanup:
        gateway = Gateway(project.config, request.run.environ, progress.say)
        cleanup.push_async_callback(gateway.aclose)
        for tariff in () if request.saved else (gateway.tariff, gateway.tariff_of(request.proposer)):
            if not tariff.has_key:
                raise tariff.no_key()
        with interruption:
            # Opened within the scope, so closed within it too.
            async with open_subject(request.run, progress.say) as subject:
                if not request.saved:
                    await _Search(request, subject, gateway, progress, fix.result).perform(earlier)
                await _patch(request, subject, fix, progress)
        fix.interrupted = interruption.cancel_called
    return fix


@dataclass
class _Search:
    request: FixRequest
    subject: Subject
    gateway: Gateway
    progress: Progress
    result: FixResult

    async def perform(self, earlier: EarlierRun | None) -> None:
        request, gateway, result, project = self.request, self.gateway, self.result, self.request.run.project
        result.model, result.proposer = gateway.tariff.model, gateway.tariff_of(request.proposer).model
        if request.tool is not None and request.tool not in self._names:
            raise UsageError(
                f"The server has no tool `{one_line(request.tool)}`. {suggest(request.tool, self._names)}"
            )
        if earlier and (difference := earlier.difference(self.subject, result.model)):
            self.progress.say(f"The earlier run is not used, because {difference}.")
            earlier = None
        if request.within_the_runs_budget:
            count_earlier_spend(request.run.folder, gateway)
        spent_before = gateway.budget.spent
        await check_before_spending(self.subject, gateway, earlier, request.proposer, self.progress.say)
        folder, minutes = RunFolder(request.folder, project.redact), project.config.deadline_minutes
        with locked(folder.path):
            folder.claim(replace=True)
            (folder.path / PATCH).unlink(missing_ok=True)
            if not request.within_the_runs_budget:
                gateway.budget.ledger.keep_in(folder.path / SPEND)
            trials = Trials(self.subject, gateway, folder, self.progress)
            result.stopped = "It was interrupted."
            try:
                with anyio.move_on_after(minutes and 60 * minutes) as deadline:
                    await self._aim_propose_and_prove(trials, earlier)
                result.stopped = "The deadline passed." if deadline.cancelled_caught else ""
            except Exception as caught:
                error = caught if isinstance(caught, McpbrError) else own_fault(caught)
                result.stopped = project.redact(f"{error}\n{error.log}".strip())
            finally:
                result.trials = len(trials.played)
                result.spent = None if gateway.spent is None else max(gateway.spent - spent_before, 0)
                result.notes += [*self.subject.notes(), *gateway.budget.notes()]
                folder.save_record(RESULT, result)

    @property
    def _names(self) -> list[str]:
        return [tool.name for tool in self.subject.listed.tools]

    async def _aim_propose_and_prove(self, trials: Trials, earlier: EarlierRun | None) -> None:
        request, result = self.request, self.result
        observed = await survey(self.subject, trials, request.folder, earlier)
        if unscored := [each.task.id for each in observed if not any(trial.scored for trial in each.trials)]:
            if len(unscored) == len(observed):
                raise InfraError(f"No scenario got a score. The first: {observed[0].trials[0].reason}")
            result.notes.append(f"These scenarios got no score at first: {_listed(unscored)}.")
        if not (aim := self._aim(observed, self._findings(earlier))):
            return
        await self._propose(aim)
        if result.candidates:
            self._note_what_is_untested(observed)
            self.progress.say(self._plan(aim))
            proof = Proof(
                trials.outcomes, aim.tool, aim.held_out, aim.neighbours, request.trials, self.progress.say
            )
            await proof.try_all(result.candidates)

    def _findings(self, earlier: EarlierRun | None) -> list[Finding]:
        """Those of a model's choices are known only to a run."""
        found = [
            *findings_on(self.subject.listed, self.request.run.project),
            *(earlier.run.findings if earlier else ()),
        ]
        wanted = (each for each in found if each.rule in RULES_OF_WORDING and not each.waived)
        return list({(each.rule, each.tool, each.subject): each for each in wanted}.values())

    def _aim(self, observed: Sequence[Observed], findings: Sequence[Finding]) -> Aim | None:
        result, needy = self.result, in_need(observed, findings, self._names)
        if stray := [each.task.id for each in observed if each.failure and not each.blamed]:
            result.notes.append(
                f"These scenarios fail, but neither require a tool nor call one: {_listed(stray)}."
            )
        if crashed := [each.task.id for each in observed if any(trial.server_fault for trial in each.trials)]:
            result.notes.append(f"No wording will mend the server's crash or hang in {_listed(crashed)}.")
        if not (tool := self.request.tool or next(iter(needy), None)):
            return None
        aim = aim_at(tool, observed, findings, self._names)
        result.tool, result.held_out = tool, list(aim.held_out)
        result.shown = [each.task.id for each in aim.shown]
        result.aimed_at = [plural(aim.failing, "failing scenario")] if aim.failing else []
        result.aimed_at += [
            f"the finding `{rule}`" for rule in dict.fromkeys(each.rule for each in aim.findings)
        ]
        if others := [name for name in needy if name != tool]:
            result.notes.append(f"Also worth a try, with --tool: {_listed(others)}.")
        return aim

    async def _propose(self, aim: Aim) -> None:
        request, result, listed = self.request, self.result, self.subject.listed
        self.progress.say(f"Asking {result.proposer} to reword {Place(aim.tool)}.")
        ask = partial(self.gateway.send, meter=Meter(), model=request.proposer)
        written = await propose(ask, aim, listed, self._editable(aim), request.candidates)
        for edits in written:
            if isinstance(candidate := vetted(edits, listed, request.run.project), str):
                result.notes.append(f"One wording was dropped untried, because {candidate}.")
            else:
                result.candidates.append(candidate)

    def _editable(self, aim: Aim) -> dict[Place, str]:
        """Where a patch is wanted, one text that cannot be found would cost it all the others."""
        everything = texts_of(self.subject.listed.tools)
        texts = {place: text for place, text in everything.items() if place.tool in aim.open_to_change}
        source = _source(self.subject)
        if self.request.patch != "show" and source.has(Place(aim.tool)):
            return {place: text for place, text in texts.items() if source.has(place)}
        return texts

    def _note_what_is_untested(self, observed: Sequence[Observed]) -> None:
        tested = {self.result.tool, *(tool for each in observed for tool in each.needs)}
        if untested := [name for name in self._names if name not in tested]:
            self.result.notes.append(f"Harm to a tool with no scenario cannot be seen: {_listed(untested)}.")

    def _plan(self, aim: Aim) -> str:
        count, held_out = len(self.result.candidates), len(aim.held_out)
        most = (count + 1) * held_out * self.request.trials
        plan = (
            f"Plan: {plural(count, 'candidate')} on {plural(held_out, 'held-out scenario')}, in "
            f"{plural(most, 'trial')}; then the best on the other scenarios that pass."
        )
        fewest = decision.fewest_scenarios(count)
        return (
            plan if held_out >= fewest else f"{plan} That can show harm, but a proof takes {fewest} held-out."
        )


async def _patch(request: FixRequest, subject: Subject, fix: Fix, progress: Progress) -> None:
    best, verdict, project = fix.result.best, fix.result.verdict, request.run.project
    if best is None or verdict == "worse":
        return
    try:
        fix.changes = _source(subject).changes(best.edits)
        if not request.saved:
            RunFolder(request.folder, project.redact).save(
                PATCH, project.redact(unified_diff(fix.changes)).encode()
            )
        if request.patch != "show" and (verdict == "proven" or request.unproven):
            progress.say("Building and starting the server with the patch.")
            await try_patch(subject, fix.changes, best.edits, keep=request.patch == "apply")
            fix.checked = True
    except McpbrError as error:
        fix.no_patch = error
        if isinstance(error, NoPatch):
            fix.changes = []
            if not request.saved:
                (request.folder / PATCH).unlink(missing_ok=True)


def _source(subject: Subject) -> Source:
    return Source(subject.request.project.checkout.path("."), texts_of(subject.listed.tools))


def _listed(names: Sequence[str]) -> str:
    return first_few([f"`{one_line(name, 80)}`" for name in names], 8)
