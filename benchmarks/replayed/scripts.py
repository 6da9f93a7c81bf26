"""A scripted agent that goes by what the server tells it, and words things differently each time."""

import json
import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from mcpbr_action.demo.scripted_model import Policy, Request, call, say
from mcpbr_action.util.json_data import Json

Results = list[str]
Step = tuple[str, Json | Callable[[Results], Json]]


@dataclass(frozen=True)
class Scenario:
    prompt: str
    steps: Sequence[Step]
    answer: Callable[[Results], str]
    expected: str


@dataclass(frozen=True)
class Subject:
    name: str
    package: str
    """`npm:NAME@VERSION`, `pypi:` and its requirements, or empty for a server of our own."""
    argv: Sequence[str]
    scenarios: Sequence[Scenario]
    env: dict[str, str] = field(default_factory=dict)
    pack: Json = field(default_factory=dict)

    def as_pack(self) -> Json:
        scenarios = [
            {
                "id": f"{self.name}-{number}",
                "prompt": each.prompt,
                "rubric": [
                    *({"must_call": tool} for tool in dict.fromkeys(tool for tool, _ in each.steps)),
                    {"output_regex": each.expected},
                ],
            }
            for number, each in enumerate(self.scenarios, 1)
        ]
        return self.pack | {"scenarios": scenarios}


def policy_for(subject: Subject) -> Policy:
    def policy(request: Request) -> list[Json]:
        scenario = next(each for each in subject.scenarios if each.prompt in request.prompt)
        results = request.results
        try:
            if len(results) == len(scenario.steps):
                return say(scenario.answer(results))
            tool, arguments = scenario.steps[len(results)]
            return call(request.tool(tool) or tool, arguments(results) if callable(arguments) else arguments)
        except LookupError:
            return say(f"I could not: {results[-1]}")

    return policy


def found(pattern: str, text: str) -> str:
    return str(re.findall(pattern, text.replace('\\"', '"'))[0])


def value(key: str, text: str) -> str:
    """The first value under a JSON key."""
    return found(rf'"{key}": ?"?([^",}}\n]+)', text)


def worded(text: str) -> str:
    """A model seldom writes the same free text twice."""
    endings = ("as asked", "for the team", "from the request", "to follow up", "so that it is not lost")
    return f"{text}, {' and '.join(random.sample(endings, 2))}."


def spoken(time: str) -> str:
    return datetime.fromisoformat(time).strftime("%-I:%M %p on %A, %B %-d, %Y")


def as_json(**fields: object) -> str:
    return json.dumps(fields)
