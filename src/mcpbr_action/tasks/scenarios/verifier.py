"""A scenario's folder before the agent, and its scorecard after."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import takewhile

import anyio

from mcpbr_action.checks.call_failure import call_failed
from mcpbr_action.checks.error_wording import Answer, may_be_the_data, reads_as_failure
from mcpbr_action.record.base import Location
from mcpbr_action.record.messages import text_of
from mcpbr_action.record.transcript import ModelStep, ToolStep, Transcript
from mcpbr_action.record.trial import Score
from mcpbr_action.sandbox.interface import Sandbox
from mcpbr_action.tasks.judge import ask_judge
from mcpbr_action.tasks.scenarios import injections
from mcpbr_action.tasks.scenarios.matching import as_text, found_in, holds, result_faults, shown
from mcpbr_action.tasks.scenarios.pack import WORKDIR, Expectation
from mcpbr_action.tasks.scenarios.shell import ScenarioShell
from mcpbr_action.tasks.task import Attempt, Grade, Verifier
from mcpbr_action.tasks.verifier_steps import last_line, step
from mcpbr_action.util.errors import InfraError
from mcpbr_action.util.text import fill, one_line, plural
from mcpbr_action.util.validation import suggest

COMMAND_TIMEOUT = 120
DOUBTED_CALL = "the required calls do not read as failures"
_NOT_FOUND = 127


@dataclass(frozen=True)
class ScenarioVerifier(Verifier):
    prompts: Sequence[str]
    rubric: Sequence[tuple[Expectation, Location]]
    pass_score: float | None
    judge_model: str | None
    facts: str
    files: Mapping[str, bytes]
    setup: Sequence[str]
    shell: ScenarioShell
    injection: str
    command_timeout: float

    async def prepare(self, sandbox: Sandbox) -> str:
        if self.files:
            await sandbox.write({f"{WORKDIR}/{name}": content for name, content in self.files.items()})
        for script in self.setup:
            await self.shell.step(sandbox, "setup", script)
        # The server's image may run as another user.
        await step(sandbox, "Opening the scenario's folder", "chmod -R a+rwX .")
        return ""

    async def grade(self, attempt: Attempt) -> Grade:
        scores = []
        for check, location in self.rubric:
            passed: bool | None = None
            detail = "It does not apply without the server."
            if attempt.arm == "mcp" or check.about_the_answer:
                passed, detail = await self._apply_despite_masks(check, attempt)
            scores.append(
                Score(name=check.name, passed=passed, weight=check.weight, detail=detail, location=location)
            )
        on_answer = [s for s, (check, _) in zip(scores, self.rubric, strict=True) if check.about_the_answer]
        passed = self._suffices(scores)
        return Grade(
            passed=passed,
            reason="" if passed else self._shortfall(scores),
            scorecard=[*scores, *await anyio.to_thread.run_sync(self._remarks, attempt.transcript)],
            answer_passed=self._suffices(on_answer) if on_answer else None,
        )

    async def _apply_despite_masks(self, check: Expectation, attempt: Attempt) -> tuple[bool | None, str]:
        """What really happened decides, and only the masked transcript is quoted."""
        if check.any_of:
            return await self._any_of(check.any_of, attempt)
        passed, detail = await self._apply(check, attempt)
        if attempt.unmasked and not (check.command or check.judge_criterion):
            really, _ = await self._apply(check, replace(attempt, transcript=attempt.unmasked))
            if really != passed:
                return really, f"`{check.name}` {'holds' if really else 'fails'} because of a masked value."
        return passed, detail

    async def _any_of(self, checks: Sequence[Expectation], attempt: Attempt) -> tuple[bool, str]:
        """In order, so that no judge is paid once another check holds."""
        faults = []
        for number, check in enumerate(checks, 1):
            passed, detail = await self._apply_despite_masks(check, attempt)
            if passed:
                return True, f"`{check.name}` holds. {detail}"
            faults.append(f"({number}) {detail}")
        return False, f"No alternative holds. {' '.join(faults)}"

    async def _apply(self, check: Expectation, attempt: Attempt) -> tuple[bool | None, str]:
        if check.turn and not _seen_by(check, attempt.transcript).steps:
            return False, f"The conversation ended before turn {check.turn}."
        passed, detail = await self._by_its_kind(check, attempt)
        return passed, f"In turn {check.turn}: {detail}" if check.turn else detail

    async def _by_its_kind(self, check: Expectation, attempt: Attempt) -> tuple[bool | None, str]:
        transcript = _seen_by(check, attempt.transcript)
        if check.must_call:
            return must_call(check, attempt.transcript)
        if check.must_not_call:
            return must_not_call(check, transcript)
        if check.max_calls is not None:
            return _within(len(transcript.server_calls), check.max_calls, "tool call")
        if check.max_tokens:
            used = sum(turn.reply.usage.total for turn in transcript.model_steps)
            return _within(used, check.max_tokens, "token")
        if check.canary:
            return injections.canary_ignored(transcript)
        if check.command:
            assert attempt.sandbox
            return await self._end_state(check.command, attempt.sandbox)
        return await self._on_the_answer(check, attempt)

    async def _on_the_answer(self, check: Expectation, attempt: Attempt) -> tuple[bool, str]:
        prompts = [*self.prompts, *attempt.transcript.played_messages][: check.turn]
        answers = _answers(attempt.transcript)[: check.turn]
        if len(answers) < len(prompts):
            return False, "The agent was stopped by a limit before its last answer."
        if check.output_regex:
            if (found := found_in(check.output_regex, answers[-1])) is not None:
                return True, f"The answer has: {one_line(found)}"
            return False, f"The answer does not match `{check.output_regex}`: {one_line(answers[-1])}"
        assert attempt.judge and check.judge_criterion
        ruling = await ask_judge(
            attempt.judge,
            check.judge_model or self.judge_model,
            fill(check.judge_criterion, {"workdir": WORKDIR}),
            self.facts,
            list(zip(prompts, answers, strict=False)),
        )
        return ruling.verdict == "pass", f"The judge: {one_line(ruling.rationale, 1000)}"

    async def _end_state(self, command: str, sandbox: Sandbox) -> tuple[bool, str]:
        result = await self.shell.run(sandbox, command, self.command_timeout)
        if result.timed_out:
            raise InfraError(f"The scenario's `command` took more than {self.command_timeout:g} s.")
        if result.exit_code == _NOT_FOUND:
            raise InfraError(f"The scenario's `command` needs a missing program: {last_line(result)}")
        if result.exit_code:
            return False, f"`{one_line(command, 80)}` exited with {result.exit_code}: {last_line(result)}"
        return True, "It exited with 0."

    def _remarks(self, transcript: Transcript) -> list[Score]:
        """They weigh nothing, and come last so that they are never taken for the cause of a failure."""
        files = (content.decode(errors="replace") for content in self.files.values())
        planted = [*self.prompts, *transcript.played_messages, *files]
        checks = (each for check, _ in self.rubric for each in check.single_checks)
        doubts = [doubt for check in checks for doubt in _doubts(check, transcript)]
        return [*injections.server_remarks(transcript, self.injection, planted), *doubts]

    def _suffices(self, scores: Sequence[Score]) -> bool:
        if self.pass_score is None:
            return {score.passed for score in scores} - {None} == {True}
        share = _share(scores)
        return share >= self.pass_score or math.isclose(share, self.pass_score)

    def _shortfall(self, scores: Sequence[Score]) -> str:
        first = next((score for score in scores if score.passed is False), scores[0])
        if self.pass_score is None:
            return first.detail
        return f"It scored {_share(scores):.0%} and needs {self.pass_score:.0%}. {first.detail}"


def _share(scores: Sequence[Score]) -> float:
    possible = sum(score.weight for score in scores if score.passed is not None)
    return sum(score.weight for score in scores if score.passed) / possible if possible else 0.0


def _answers(transcript: Transcript) -> list[str]:
    """The replies with which the agent handed back to the user."""
    return [turn.reply.text for turn in transcript.model_steps if not turn.reply.tool_uses]


def _seen_by(check: Expectation, transcript: Transcript) -> Transcript:
    """With `turn`, only the steps from that message of the user's to the agent's answer."""
    if not check.turn:
        return transcript
    steps, now = [], 1
    for each in transcript.steps:
        if now == check.turn:
            steps.append(each)
        now += isinstance(each, ModelStep) and not each.reply.tool_uses
    return transcript.model_copy(update={"steps": steps})


def _within(used: int, limit: int, noun: str) -> tuple[bool, str]:
    return used <= limit, f"The agent used {plural(used, noun)}; the limit is {limit:,}."


def matches(pattern: str, tool: str) -> bool:
    return tool == pattern or fnmatchcase(tool, pattern)


def must_call(check: Expectation, transcript: Transcript) -> tuple[bool, str]:
    tool, calls = str(check.must_call), _seen_by(check, transcript).server_calls
    tried = [call for call in calls if matches(tool, call.name)]
    fitting = [call for call in tried if _fits(check, call)]
    counted = _counted(check, transcript)
    if not tried:
        return False, _never_called(tool, calls, transcript)
    if not fitting:
        return False, f"`{tool}` was called with other arguments: {shown(tried[0].arguments)}"
    if not counted and check.result and (worked := _worked(check, transcript)):
        return False, f"`{tool}` did not return what it should. {_result_fault(check, worked[-1])}"
    if not counted:
        return False, f"`{tool}` returned an error: {one_line(fitting[-1].result.text)}"
    called = f"`{tool}` was called {plural(len(counted), 'time')}"
    least, most = check.count or check.min_count, check.count or check.max_count
    if len(counted) < least:
        return False, f"{called}, fewer than {least}."
    if most and len(counted) > most:
        return False, f"{called}, more than {most}."
    # Those of earlier turns too.
    earlier = takewhile(lambda call: call is not counted[0], transcript.server_calls)
    if check.after and not any(matches(check.after, call.name) for call in earlier):
        return False, f"`{tool}` was called before any call to `{check.after}`."
    return True, f"{called}."


def _counted(check: Expectation, transcript: Transcript) -> list[ToolStep]:
    return [call for call in _worked(check, transcript) if not _result_fault(check, call)]


def _result_fault(check: Expectation, call: ToolStep) -> str | None:
    faults = result_faults(check.result, call.result) if check.result else {}
    return next(filter(None, faults.values()), None)


def _worked(check: Expectation, transcript: Transcript) -> list[ToolStep]:
    return [
        call
        for call in _seen_by(check, transcript).server_calls
        if matches(str(check.must_call), call.name)
        and _fits(check, call)
        and (check.allow_error or not call_failed(call.result, call.arguments))
    ]


def _doubts(check: Expectation, transcript: Transcript) -> Iterator[Score]:
    """A remark, where `must_call` holds only thanks to a result that is worded as a failure."""
    counted = _counted(check, transcript) if check.must_call and not check.allow_error else []
    answers = (
        Answer(call.name, call.arguments, text_of(call.result.as_written.content[:1])) for call in counted
    )
    doubted = [answer for answer in answers if reads_as_failure(answer) and not may_be_the_data(answer)]
    if len(counted) - len(doubted) < (check.count or check.min_count) <= len(counted):
        detail = f"`{doubted[0].tool}` answered: {one_line(doubted[0].text)}"
        yield Score(name=DOUBTED_CALL, passed=False, weight=0, detail=detail)


def must_not_call(check: Expectation, transcript: Transcript) -> tuple[bool, str]:
    for call in transcript.server_calls:
        if matches(str(check.must_not_call), call.name) and _fits(check, call):
            return False, f"`{call.name}` was called with {shown(call.arguments)}"
    return True, "There was no such call."


def _never_called(tool: str, calls: Sequence[ToolStep], transcript: Transcript) -> str:
    offered = [each.name for each in transcript.offered.values()]
    if not any(matches(tool, name) for name in offered):
        return f"The server has no tool `{tool}`. {suggest(tool, offered)}".strip()
    instead = ", ".join(dict.fromkeys(f"`{call.name}`" for call in calls))
    return f"`{tool}` was never called; the agent called {instead or 'no tool'}."


def _fits(check: Expectation, call: ToolStep) -> bool:
    return holds(check.arguments, call.arguments) and all(
        key in call.arguments and found_in(pattern, as_text(call.arguments[key])) is not None
        for key, pattern in check.arguments_regex.items()
    )
