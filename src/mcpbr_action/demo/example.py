"""An example project: a server, six tasks, and a script for the model that attempts them."""

import json
import shlex
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from mcpbr_action.demo.scripted_model import Request, call, say
from mcpbr_action.util.json_data import Json

BROKEN_TOOL = "shipping_rate"
BROKEN_TASK = "parcel-to-north"

CONFIG = """\
mcp_server:
  name: depot
  command: python3
  args: [server.py]
  network: none
model: haiku
agent_harness: builtin
benchmark: tasks
dataset: tasks
max_iterations: 6
budget: 1
"""


class Question(NamedTuple):
    text: str
    answer: str
    tool: str = ""
    arguments: Json | None = None


QUESTIONS = {
    "bolts-in-stock": Question(
        "How many of the part bolt-m6 are in stock?", "1840", "stock_level", {"part": "bolt-m6"}
    ),
    "hinges-in-stock": Question(
        "How many of the part hinge-40 are in stock?", "212", "stock_level", {"part": "hinge-40"}
    ),
    BROKEN_TASK: Question(
        "How many cents does a parcel to the zone north cost?", "1290", BROKEN_TOOL, {"zone": "north"}
    ),
    "bolt-supplier": Question(
        "What is the code of bolt-m6's supplier?", "S-117", "find_supplier", {"part": "bolt-m6"}
    ),
    "hinge-supplier": Question(
        "What is the code of hinge-40's supplier?", "S-482", "find_supplier", {"part": "hinge-40"}
    ),
    "dozen-boxes": Question("How many parts are in 12 boxes of 12?", "144"),
}


def create(root: Path, image: str) -> None:
    """Write the project, with its tasks running in `image`."""
    files = {
        "mcpbr.yaml": CONFIG,
        "server.py": (resources.files(__package__) / "depot_server.py").read_text(),
    }
    settings = f'[environment]\ndocker_image = {json.dumps(image)}\nworkdir = "/work"\n'
    for name, question in QUESTIONS.items():
        test = f'[ "$(cat answer.txt)" = {question.answer} ] && reward=1 || reward=0'
        files |= {
            f"tasks/{name}/instruction.md": f"{question.text} Write the answer alone to answer.txt.\n",
            f"tasks/{name}/task.toml": settings,
            f"tasks/{name}/tests/test.sh": f"#!/bin/bash\n{test}\necho $reward > /logs/verifier/reward.txt\n",
            f"tasks/{name}/solution/solve.sh": f"#!/bin/bash\necho {question.answer} > answer.txt\n",
        }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def break_tool(root: Path) -> None:
    """A plausible mistake: the rate now comes in dollars, while the tool still promises cents."""
    server = root / "server.py"
    server.write_text(
        server.read_text().replace("return SHIPPING_CENTS[zone]", "return SHIPPING_CENTS[zone] / 100")
    )


def policy(request: Request) -> list[Json]:
    """Ask the server if it is there, and write down whatever it says. Without it, only sums can be done."""
    question = next(question for question in QUESTIONS.values() if question.text in request.prompt)
    tool = request.tool(question.tool) if question.tool else None
    results = request.results
    if tool and not results:
        return call(tool, question.arguments or {})
    if len(results) > bool(tool):
        return say("The answer is in answer.txt.")
    answer = shlex.quote(results[0]) if tool else "unknown" if question.tool else "$((12 * 12))"
    return call(request.tool("bash") or "bash", {"command": f"echo {answer} > answer.txt"})
