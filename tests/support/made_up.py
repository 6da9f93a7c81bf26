"""Seeded makers of text and of records."""

import random
import types
import typing
from datetime import UTC, datetime, timedelta

from pydantic import AwareDatetime, BaseModel

from mcpbr_action.demo.scripted_model import say
from mcpbr_action.record.check_report import Waiver
from mcpbr_action.record.gate_settings import GateConfig

PIECES = [
    *"\\`*_[]()<>&|~#@!$:;/.-+=%{}'\" \n\r\t\x00\x07\x7f\x85\xa0\u2028\u202e\ufeff\uffff",
    *(
        "a",
        "word",
        "12",
        "é",
        "日本",
        "עב",
        "🙂",
        "\r\n",
        "\x1b[31m",
        "::",
        "::error::",
        "##[",
        "]]>",
        "<!--",
        "-->",
    ),
    *("```", "</script>", "<b>", "&amp;", "{{7*7}}", "@octocat", "https://example.com"),
]


def seeded(count):
    """The assertion that fails shows the seed, as `rng.number`."""
    for number in range(count):
        rng = random.Random(number)
        rng.number = number
        yield rng


def text(rng, longest=8):
    return "".join(rng.choices(PIECES, k=rng.randint(0, longest)))


def json_value(rng, depth=2):
    makers = [
        lambda: None,
        lambda: rng.random() < 0.5,
        lambda: rng.randint(-9, 2**60),
        rng.random,
        lambda: text(rng),
    ]
    if depth:
        makers += [
            lambda: [json_value(rng, depth - 1) for _ in range(rng.randint(0, 2))],
            lambda: {text(rng): json_value(rng, depth - 1) for _ in range(rng.randint(0, 2))},
        ]
    return rng.choice(makers)()


def record(rng, kind):
    """Any value of this type. It follows the annotations, so a new field is covered by itself."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Literal:
        return rng.choice(parts)
    if origin is typing.Annotated:
        return record(rng, parts[0])
    if origin in (typing.Union, types.UnionType):
        return record(rng, rng.choice(parts))
    if origin is list:
        return [record(rng, parts[0]) for _ in range(rng.randint(0, 2))]
    if origin is tuple:
        return tuple(record(rng, part) for part in parts)
    if origin is dict:
        return {record(rng, parts[0]): record(rng, parts[1]) for _ in range(rng.randint(0, 2))}
    if typing.is_typeddict(kind):
        return record(rng, dict[str, typing.Any])
    if kind is GateConfig:
        return GateConfig(regression_threshold=rng.random(), min_lift=rng.choice([None, -3.5]))
    if kind is Waiver:
        return Waiver(rule=f"x{text(rng)}", reason=f"x{text(rng)}")
    if issubclass(kind, BaseModel):
        fields = {name: record(rng, field.annotation) for name, field in kind.model_fields.items()}
        # The API's blocks are typed as any JSON, but a transcript is read only if they are well formed.
        return kind(**fields | ({"content": say(text(rng))} if "content" in fields else {}))
    return {
        str: lambda: text(rng),
        int: lambda: rng.randint(1, 10 ** rng.randint(0, 9)),
        float: lambda: rng.random() * 10 ** rng.randint(-9, 9),
        bool: lambda: rng.random() < 0.5,
        type(None): lambda: None,
        typing.Any: lambda: json_value(rng),
        AwareDatetime: lambda: datetime(2027, 1, 1, tzinfo=UTC) + timedelta(seconds=rng.random() * 1e8),
    }[kind]()


def outcomes(rng):
    """A reference and a later run of up to 25 tasks, in the marks of `run_of`. Some tasks have broken."""
    chances = {f"t{number}": rng.betavariate(0.4, 0.25) for number in range(rng.randint(1, 25))}
    broken, trials = rng.choice([0, 0.1, 0.6]), rng.choice([1, 3, 3, 5])

    def marks(chance, count):
        return "".join("+" if rng.random() < chance else "-" for _ in range(count))

    before = {task: marks(chance, trials) for task, chance in chances.items()}
    now = {
        task: marks(0 if rng.random() < broken else chance, rng.choice([1, 1, 3, 8, 14]))
        for task, chance in chances.items()
    }
    return before, now
