"""What a model drafts, the scenario that is made of it, and the objections that cost nothing."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, Field

from mcpbr_action.checks.call_failure import step_failed
from mcpbr_action.checks.tool_effects import name_words, seems_to_read
from mcpbr_action.generate import patterns
from mcpbr_action.generate.outcome import Drop, Fate
from mcpbr_action.record.server_info import Tool
from mcpbr_action.record.transcript import ToolStep, Transcript
from mcpbr_action.tasks.scenarios.calls import ResultCheck
from mcpbr_action.tasks.scenarios.matching import result_faults
from mcpbr_action.tasks.scenarios.pack import WORKDIR
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.patterns import first_match

_LONGEST_REQUEST = 2000
_LONGEST_EXPECTED = 200
_SHORTEST_ARGUMENT = 3


class Answered(BaseModel):
    """Its schema asks for every key and no other, but an endpoint may not hold the model to that."""

    model_config = ConfigDict(
        json_schema_extra={"additionalProperties": False},
        json_schema_serialization_defaults_required=True,
        coerce_numbers_to_str=True,
    )


class Draft(Answered):
    request: str = Field(default_factory=str)
    id: str = Field(default_factory=str)
    answer_contains: list[str] = Field(default_factory=list)
    result_contains: str = Field(default_factory=str)
    not_this_tool: str = Field(default_factory=str)
    confirm_with: str = Field(default_factory=str)
    confirm_shows: str = Field(default_factory=str)
    confirm_lacks: str = Field(default_factory=str)


@dataclass(frozen=True)
class Candidate:
    draft: Draft
    tool: Tool | None
    """The one that it tests."""
    explored: Transcript

    def scenario(self, name: str) -> Json:
        prompt = re.sub(rf"(?<![\w./]){WORKDIR}(?![\w-])", "{workdir}", self.draft.request.strip())
        answers = [{"output_regex": patterns.in_an_answer(text)} for text in self._answers]
        calls = [self.use, self.confirmation, self._avoidance] if self.tool else [{"max_calls": 0}]
        return {"id": name, "prompt": prompt, "rubric": [*filter(None, calls), *answers]}

    @property
    def use(self) -> Json:
        assert self.tool
        check: Json = {"must_call": self.tool.name}
        if arguments := self._arguments:
            check["arguments_regex"] = arguments
        if text := self.draft.result_contains.strip():
            check["result"] = {"regex": patterns.exactly(text)}
        return check

    @property
    def confirmation(self) -> Json:
        """That a change can be seen afterwards."""
        shows, lacks = self.draft.confirm_shows.strip(), self.draft.confirm_lacks.strip()
        if not (self.tool and self._changes and self.draft.confirm_with and (shows or lacks)):
            return {}
        result = {"regex": patterns.exactly(shows)} if shows else {"not_regex": patterns.exactly(lacks)}
        return {"must_call": self.draft.confirm_with, "after": self.tool.name, "result": result}

    def objection(self, tools: Sequence[Tool], asked: Collection[str]) -> Fate | None:
        """`asked` has the requests so far, as `plain_words` gives them."""
        draft, names = self.draft, [tool.name for tool in tools]
        expected = [*draft.answer_contains, draft.result_contains, draft.confirm_shows, draft.confirm_lacks]
        if (
            not 0 < len(draft.request.strip()) <= _LONGEST_REQUEST
            or max(map(len, expected)) > _LONGEST_EXPECTED
        ):
            return Fate(Drop.UNUSABLE, "The request is empty or too long, or what it expects is too long.")
        if any("[redacted" in text for text in (draft.request, *expected)):
            return Fate(Drop.UNUSABLE, "It holds a secret.")
        if self._avoidance and draft.not_this_tool not in names:
            return Fate(Drop.UNUSABLE, f"The server has no tool `{draft.not_this_tool}`.")
        if plain_words(draft.request) in asked:
            return Fate(Drop.REPEATS)
        if named := next((name for name in names if _is_named(name, draft.request)), None):
            return Fate(Drop.NAMES_A_TOOL, f"It names `{named}`.")
        if not self._answers and not (self._is_about_the_call and draft.result_contains.strip()):
            return Fate(Drop.HOLDS_THE_ANSWER if self._claimed else Drop.CHECKS_NOTHING)
        return self._ungrounded() if self.tool else None

    def _ungrounded(self) -> Fate | None:
        calls = self._worked
        if not self._example:
            return Fate(Drop.UNGROUNDED, f"The tool did not return: {self.draft.result_contains}")
        for text in self._answers:
            if not any(_shows(call, f"(?i){patterns.exactly(text)}") for call in calls):
                return Fate(Drop.UNGROUNDED, f"No result has: {text}")
        if check := self.confirmation:
            later = [
                call for call in calls[calls.index(self._example) + 1 :] if call.name == check["must_call"]
            ]
            if not any(_meets(call, check["result"]) for call in later):
                return Fate(Drop.UNGROUNDED, f"No later call of `{check['must_call']}` showed the change.")
        return None

    @property
    def _worked(self) -> list[ToolStep]:
        return [call for call in self.explored.server_calls if not step_failed(call)]

    @property
    def _example(self) -> ToolStep | None:
        """The explorer's call that the draft rests on."""
        text = self.draft.result_contains.strip()
        own = (call for call in self._worked if self.tool and call.name == self.tool.name)
        return next((call for call in own if not text or _shows(call, patterns.exactly(text))), None)

    @property
    def _changes(self) -> bool:
        return self.tool is not None and not seems_to_read(self.tool.model_dump())

    @property
    def _is_about_the_call(self) -> bool:
        return self._changes or has_made_up_data(self.explored)

    @property
    def _claimed(self) -> list[str]:
        return list(dict.fromkeys(filter(None, map(str.strip, self.draft.answer_contains))))

    @property
    def _answers(self) -> list[str]:
        """Not what an agent could copy from the request, and not the stand-in's nonsense."""
        if has_made_up_data(self.explored):
            return []
        request = self.draft.request
        return [text for text in self._claimed if first_match(patterns.in_an_answer(text), request) is None]

    @property
    def _arguments(self) -> dict[str, str]:
        """Those that the request spells out. A look-up may be worded in many ways, so its result decides."""
        given = self._example.arguments if self._example and self._is_about_the_call else {}
        return {
            key: patterns.exactly(value)
            for key, value in given.items()
            if isinstance(value, str) and len(value) >= _SHORTEST_ARGUMENT and value in self.draft.request
        }

    @property
    def _avoidance(self) -> Json:
        other = self.draft.not_this_tool
        is_another = self.tool and other and other not in (self.tool.name, self.draft.confirm_with)
        return {"must_not_call": other} if is_another else {}


def has_made_up_data(explored: Transcript) -> bool:
    return any(sent.answered_by == "stand-in" and sent.call is not None for sent in explored.requests)


def plain_words(request: str) -> str:
    return " ".join(re.findall(r"\w+", request.replace("{workdir}", WORKDIR).casefold()))


def _shows(call: ToolStep, pattern: str) -> bool:
    return _meets(call, {"regex": pattern})


def _meets(call: ToolStep, check: Json) -> bool:
    return not any(result_faults(ResultCheck(**check), call.result).values())


def _is_named(tool: str, request: str) -> bool:
    """A user may well say "search" or "list the directory", but not "the search tool" or `list_directory`."""
    name, words = re.escape(tool), name_words(tool)
    spelt = rf"(?<![A-Za-z0-9]){name}(?![A-Za-z0-9])" if len(words) > 1 else rf"`{name}`|__{name}\b"
    spoken = rf"\b{'[ _-]'.join(words) or name}\W{{1,2}}(?:tool|function)\b"
    return re.search(f"{spelt}|{spoken}", request, re.IGNORECASE) is not None
