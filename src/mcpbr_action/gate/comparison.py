"""A run against its reference and its base, task by task."""

from statistics import fmean

from mcpbr_action.gate.case import Case
from mcpbr_action.gate.decline import decline
from mcpbr_action.gate.experiment import differing_conditions, is_same_task
from mcpbr_action.gate.inquiry import Ruling, inquire
from mcpbr_action.gate.streaks import Bar, improvements, noise_of
from mcpbr_action.gate.totals import tool_totals, totals
from mcpbr_action.record.run import Change, Comparison, Decline, Run, TaskChange, TaskResult, Totals
from mcpbr_action.record.trial import NO_FLUKE, Difference, Tally, Trial
from mcpbr_action.util.errors import UsageError

_NOT_THE_SERVERS: tuple[Change, ...] = ("outage", "drifted")
_ACCEPTABLE: tuple[Change, ...] = ("regressed", "suspected", "still broken")
# Fewer tasks that fail and then recover are a backend's ordinary blips.
_SHARE_OF_AN_OUTAGE = 0.1


class Gate:
    """Only the reference is read once, so `run` may still be in progress. It has a reference or a base."""

    def __init__(self, run: Run, reference: Run | None) -> None:
        self._run = run
        self._reference = reference
        self._before = {task.instance_id: task for task in reference.tasks} if reference else {}
        self._broken = reference.history.broken_tasks if reference else {}
        self._unlucky = reference.history.unlucky if reference else []
        self._behind = bool(
            reference and run.base and run.base.metadata.is_other_code_than(reference.metadata)
        )
        differing = differing_conditions(run.metadata, reference.metadata) if reference else []
        self._differences = [f"`{name}`" for name in differing]
        # A shard reckons with every task, so that the rate of false alarms holds for the whole run.
        self._fingerprints = (
            run.shard.tasks if run.shard else {task.instance_id: task.fingerprint for task in run.tasks}
        )
        shared = {task_id: self._before[task_id] for task_id in self._fingerprints if task_id in self._before}
        self.comparable = {task_id: task for task_id, task in shared.items() if not self._obstacles(task)}
        """The reference's result for each task whose experiment is the same."""
        self._tallies = _tallies(self.comparable)
        self._edited_scenarios = _tallies(
            {
                task_id: task
                for task_id, task in shared.items()
                if task.must_pass and task_id not in self.comparable and not self._differences
            }
        )
        self._noise = noise_of(
            tally for task_id, tally in self._tallies.items() if not self.comparable[task_id].is_call
        )

    def why_incomparable(self) -> str | None:
        """Completes "nothing can be compared, because …", if that is so."""
        if self._tallies or self._edited_scenarios or self._run.has_base:
            return None
        if self.comparable:
            return "the reference has no score with the server for these tasks"
        if not any(task_id in self._before for task_id in self._fingerprints):
            return "the two runs have no task in common"
        return (
            f"the runs differ in {', '.join(self._differences)}"
            if self._differences
            else "every task has changed"
        )

    def cases(self) -> dict[str, Case]:
        """As things stand now."""
        return {task.instance_id: self._case(task) for task in self._run.tasks}

    def rulings(self, cases: dict[str, Case]) -> dict[str, Ruling]:
        """For the tasks that something speaks against."""
        # Calls are not held to this bar, so they do not move it.
        calls = {task_id for task_id, case in cases.items() if case.task.is_call}
        calls |= {task_id for task_id, task in self.comparable.items() if task.is_call}
        held_to = (self._held_to(task_id) for task_id in self._fingerprints if task_id not in calls)
        among = sum(before.passed > 0 or (self._run.has_base and not before.total) for before in held_to)
        suspects = [task_id for task_id, case in cases.items() if case.failures]
        turned = len(set(suspects) - calls)
        # Each suspect that is cleared raises the bar for the rest.
        while True:
            bar = Bar(self._noise, max(turned, 1), among)
            found = {task_id: ruling for task_id in suspects if (ruling := inquire(cases[task_id], bar))}
            left = sum(found[task_id].change != "fails on the base" for task_id in found.keys() - calls)
            if left >= turned:
                break
            turned = left
        recovered = _recovered_together(cases)
        widely = len(recovered) > max(1, _SHARE_OF_AN_OUTAGE * len(cases))
        return dict.fromkeys(recovered if widely else (), Ruling("outage")) | found

    def improvements(self, cases: dict[str, Case]) -> dict[str, int]:
        """The tasks that may have improved, with the trials that it would take to confirm that."""
        pairs = {
            task_id: (before, cases[task_id].now if task_id in cases else Tally())
            for task_id, before in self._tallies.items()
            if task_id not in self._unlucky
        }
        wanted = improvements(pairs, self._noise)
        for task_id in wanted.keys() & cases.keys():
            if cases[task_id].task.is_call:
                wanted[task_id] = max(NO_FLUKE - cases[task_id].now.total, 0)
        # One that passed before it broke has nothing to prove.
        return {task_id: 0 if task_id in self._broken else count for task_id, count in wanted.items()}

    def decline(self, cases: dict[str, Case], rulings: dict[str, Ruling]) -> Decline | None:
        excused = {task_id for task_id, ruling in rulings.items() if ruling.change in _NOT_THE_SERVERS}
        excused.update(_recovered_together(cases))
        return decline([case for case in self._scored_in_both(cases) if case.task.instance_id not in excused])

    def comparison(self) -> Comparison:
        cases, reference = self.cases(), self._reference
        rulings = self.rulings(cases)
        improved = {task_id for task_id, more in self.improvements(cases).items() if not more}
        changes = [
            self._change(case, rulings.get(task_id), improved=task_id in improved)
            for task_id, case in cases.items()
        ]
        changes += [
            TaskChange(task_id=task_id, change="removed", before=task.served.planned)
            for task_id, task in self._before.items()
            if task_id not in self._fingerprints
        ]
        earlier = [self.comparable[task_id] for task_id in cases if task_id in self.comparable]
        server, yardstick = reference.server if reference else None, reference or self._run.base
        assert yardstick
        return Comparison(
            reference=yardstick.metadata.origin,
            totals=totals(earlier, "mcp") or Totals(),
            tool_tokens=server.tool_tokens if server else None,
            tools=tool_totals(earlier, server),
            token_growth=_token_growth(self._neither_broke_nor_healed(cases, rulings)),
            decline=self.decline(cases, rulings),
            incomparable=self.why_incomparable() if self._run.tasks else None,
            tasks=changes,
        )

    def _obstacles(self, before: TaskResult) -> list[str]:
        same = is_same_task(self._fingerprints[before.instance_id], before)
        return ([] if before.is_call else self._differences) + ([] if same else ["the task itself"])

    def _held_to(self, task_id: str) -> Tally:
        if not self._run.has_base:
            return self._tallies.get(task_id) or self._edited_scenarios.get(task_id) or Tally()
        # What broke the reference's trials may be over, and then the base passes.
        if task_id in self._broken and task_id in self._tallies:
            return self._broken[task_id].before
        tally = self._tallies.get(task_id) or Tally()
        return Tally(passed=1, total=tally.total + 1) if tally.total and task_id in self._unlucky else tally

    def _case(self, task: TaskResult) -> Case:
        earlier = self.comparable.get(task.instance_id)
        recordings = earlier.served.counted if earlier else []
        return Case(task, recordings, self._held_to(task.instance_id), self._run.has_base, self._behind)

    def _scored_in_both(self, cases: dict[str, Case]) -> list[Case]:
        """Not calls: one blip fails many of them at once, and they use no tokens."""
        return [c for c in cases.values() if c.recordings and c.task.served.counted and not c.task.is_call]

    def _neither_broke_nor_healed(self, cases: dict[str, Case], rulings: dict[str, Ruling]) -> list[Case]:
        """A break may cut trials short, and its fix would then seem to add tokens."""
        turned = {task_id for task_id, case in cases.items() if task_id in self._broken and case.now.passed}
        turned |= {task_id for task_id, ruling in rulings.items() if ruling.change != "suspected"}
        return [case for case in self._scored_in_both(cases) if case.task.instance_id not in turned]

    def _change(self, case: Case, ruling: Ruling | None, *, improved: bool) -> TaskChange:
        task_id, served = case.task.instance_id, case.task.served
        earlier, failure = self._before.get(task_id), next(iter(case.failures), None)
        obstacles = self._obstacles(earlier) if earlier else []
        change = self._kind(case, ruling, improved=improved)
        if change == "not comparable":
            detail = f"Differs in: {', '.join(obstacles)}."
        elif lost_its_score(case):
            detail = served.error or ""
        elif change == "still broken":
            detail = f"It has been broken {self._broken[task_id].since_when}."
        else:
            detail = f"{_unseen_error(case)}{failure.reason}" if failure and ruling else ""
        # What was not measured is no change that could be meant.
        accepted = self._run.metadata.accepted and change in _ACCEPTABLE and not lost_its_score(case)
        return TaskChange(
            task_id=task_id,
            change="accepted" if accepted else change,
            before=earlier.served.planned if earlier else Tally(),
            now=case.now if case.evidence else served.tally,
            control=case.control,
            detail=detail,
            replayed=bool(served.trials) and not case.evidence,
            difference=_first_difference(case),
            location=failure.failed_check if failure else None,
        )

    def _kind(self, case: Case, ruling: Ruling | None, *, improved: bool) -> Change:
        task_id, before, now = case.task.instance_id, case.before, case.now
        if lost_its_score(case):
            return "suspected"
        if task_id in self._broken and not now.passed and not (ruling and ruling.change == "regressed"):
            return "still broken"
        if ruling:
            return ruling.change
        if any(trial.needs_live_run for trial in case.evidence):
            return "needs a live run"
        if any(trial.needs_recording for trial in case.evidence):
            return "needs recording"
        if self._reference and task_id not in self._before and not (case.on_base and case.failures):
            return "new"
        if task_id in self._before and task_id not in self.comparable and not (case.on_base or before.total):
            return "not comparable"
        if not (before.total or case.on_base) or not case.task.served.tally.total:
            return "unmeasured"
        if improved:
            return "improved"
        return "flaky" if 0 < before.passed + now.passed < before.total + now.total else "unchanged"


def lost_its_score(case: Case) -> bool:
    """A change can break a task so that its verifier gives no answer at all."""
    return case.before.rate > 0.5 and case.task.served.outcome == "error"


def require_comparable(gate: Gate, name: str) -> None:
    if reason := gate.why_incomparable():
        raise UsageError(f"Nothing can be compared with the reference {name}, because {reason}.")


def _recovered_together(cases: dict[str, Case]) -> list[str]:
    """After an outage every task does. With a server that now errs at random, some would not."""
    answers = {task_id: answer for task_id, case in cases.items() if (answer := case.recovered) is not None}
    return list(answers) if all(answers.values()) else []


def _unseen_error(case: Case) -> str:
    """The first difference may be another, and harmless."""
    found, tool = _first_difference(case), case.failing_tool
    if not tool or case.task.is_call or (found and found.kind == "result" and found.tool == tool):
        return ""
    return f"Every call to `{tool}` failed: {case.failures[0].server_tools[tool].sample_error.rstrip('.')}. "


def _tallies(tasks: dict[str, TaskResult]) -> dict[str, Tally]:
    return {task_id: tally for task_id, task in tasks.items() if (tally := task.served.planned).total}


def _first_difference(case: Case) -> Difference | None:
    """From the base if it was asked, since the reference may be stale."""
    for trial in case.controls if case.on_base else ():
        if found := trial.difference:
            return found.model_copy(update={"before": found.now, "now": found.before})
    return next((trial.difference for trial in (*case.failures, *case.evidence) if trial.difference), None)


def _token_growth(cases: list[Case]) -> float | None:
    def mean(trials: list[Trial]) -> float:
        return fmean(trial.usage.total for trial in trials)

    before_sum = now_sum = 0.0
    for case in cases:
        now = case.task.served.counted
        # A replay is set against its own recording, so that an unchanged server shows no growth.
        sources = {trial.sample for trial in now} | {trial.branched_from for trial in now}
        own = [trial for trial in case.recordings if trial.sample and trial.sample in sources]
        before_sum += mean(own if len(own) == len(now) else case.recordings)
        now_sum += mean(now)
    return now_sum / before_sum - 1 if before_sum else None
