"""A scripted model for `generate`. It explores, drafts and solves, always from what it has been shown.

It knows how to use each tool and what a user might ask of it, but no result: what a draft expects and what an
answer says are cut out of the server's replies.
"""

import json
import re
from dataclasses import dataclass, field

from mcpbr_action.demo.scripted_model import call, say
from mcpbr_action.record.messages import text_of

GENERAL = ("Which city is the capital of Portugal?", "Lisbon")


@dataclass(frozen=True)
class Skill:
    tool: str
    request: str
    calls: list
    """Each is a tool and its arguments, or a function from the last result to those."""
    result: str
    """A pattern for what matters in the tool's own result."""
    answer: str | None = None
    """The same for the answer, in the last result. By default, `result`."""
    shows: str = ""
    lacks: str = ""
    """What the last call shows, or no longer does, once the tool has changed something."""
    not_this: str = ""
    flaws: tuple = ()
    """The bad drafts that come before the good one."""


def cut(pattern, text):
    found = re.search(pattern, text)
    return found[found.re.groups] if found else ""


@dataclass
class Author:
    """A policy for `ScriptedModel`."""

    skills: list
    files: dict = field(default_factory=dict)
    misled: tuple = ()
    """Words in a description that make it pass the tool over, unless it is told to use it."""
    bad: dict = field(default_factory=dict)
    """The flaw of each bad draft that it has handed in, by its request."""

    def __call__(self, request):
        if "output_config" in request.body:
            return say(json.dumps(self._write(text_of(request.body["system"]), json.loads(request.prompt))))
        if GENERAL[0] in request.prompt:
            return say(f"It is {GENERAL[1]}.")
        if name := cut(r'^Try out the tool "(\w+)"', request.prompt):
            skill = self._skill(name)
            return (skill and self._next_call(skill, request)) or say("I have tried it.")
        skill = next((each for each in self.skills if request.prompt.startswith(each.request)), None)
        if not (skill and request.tool(skill.tool)) or self._passes_over(skill, request):
            return say("I cannot tell.")
        return self._next_call(skill, request) or say(
            f"Here you are: {cut(skill.answer or skill.result, request.results[-1]) or 'nothing more'}."
        )

    def _skill(self, tool):
        return next((each for each in self.skills if each.tool == tool), None)

    def _passes_over(self, skill, request):
        described = next(each for each in request.body["tools"] if each["name"] == request.tool(skill.tool))
        is_told = f"Use the tool {skill.tool}" in request.prompt
        return any(words in described["description"] for words in self.misled) and not is_told

    def _next_call(self, skill, request):
        if len(request.results) == len(skill.calls):
            return None
        step = skill.calls[len(request.results)]
        tool, arguments = step(request.results[-1]) if callable(step) else step
        return call(request.tool(tool), arguments)

    def _write(self, system, record):
        if "empty folder" in system:
            return {"files": [{"path": path, "text": text} for path, text in self.files.items()]}
        if "tool_to_test" not in record:
            return {
                "drafts": [
                    {"id": "general knowledge", "request": GENERAL[0], "answer_contains": [GENERAL[1]]}
                ]
            }
        skill = self._skill(record["tool_to_test"]["name"])
        results = [(each["tool"], each.get("result", "")) for each in record["calls"]]
        own, (last_tool, last) = dict(results)[skill.tool], results[-1]
        good = {
            "id": skill.tool,
            "request": skill.request,
            "result_contains": cut(skill.result, own),
            "answer_contains": []
            if skill.shows or skill.lacks
            else [cut(skill.answer or skill.result, last)],
            "not_this_tool": skill.not_this,
        }
        if skill.shows or skill.lacks:
            good |= {"confirm_with": last_tool, "confirm_shows": skill.shows, "confirm_lacks": skill.lacks}
        drafts = [*(self._spoil(good, flaw, skill, own) for flaw in skill.flaws), good]
        return {"drafts": drafts[len(record["earlier"]) :][:3]}

    def _spoil(self, good, flaw, skill, result):
        other = (
            next(word for word in re.findall(r"\b[A-Za-z]{5,}\b", result)[::-1] if word not in str(good))
            if flaw == "misread"
            else ""
        )
        change = {
            "invented": {"request": f"{skill.request} Be exact.", "answer_contains": ["Zanzibar"]},
            "misread": {"request": f"{skill.request} Be brief.", "answer_contains": [other]},
            "trivial": {"request": f"{GENERAL[0]} {skill.request}", "answer_contains": [GENERAL[1]]},
            "unanswerable": {
                "request": f"What about the one that I meant on day {self.skills.index(skill)}?"
            },
            "telling": {"request": f"{skill.request} Call {skill.tool} for it."},
            "echoing": {"request": f"{skill.request} Is it {good['result_contains']}?"},
            "blind": {"request": f"{skill.request} Thank you.", "result_contains": "i"},
        }[flaw]
        self.bad[change["request"]] = flaw
        return good | change | {"id": f"{flaw} {skill.tool}"}
