import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from mcpbr_action.demo.scripted_model import ScriptedModel
from tests.support.author import Author, Skill
from tests.support.project import command

SHIPS = ("list_ships", {})
LISTING = Skill("list_ships", "Who is the captain of the first ship?", [SHIPS], r'"captain": "(\w+)')
BERTH = Skill("get_berth", "Where does Petrel lie?", [("get_berth", {"ship": "Petrel"})], r"berth (\w+)")
REMOVAL = Skill(
    "remove_ship",
    "Fulmar has left. Note that, and check the list.",
    [("remove_ship", {"ship": "Fulmar"}), SHIPS],
    "Removed",
    lacks="Fulmar",
)


@dataclass
class Harbour:
    """A project with the harbour server."""

    root: Path
    model_calls: int = 0

    def configure(self, env=(), server=(), **settings):
        env = {"LOG": str(self.root / "log"), **dict(env)}
        server = {"command": sys.executable, "args": ["-S", "harbour.py"], "env": env, **dict(server)}
        self.write(
            "mcpbr.yaml", {"mcp_server": server, "scenarios": ["scenarios"], "checks": False, **settings}
        )

    def cut_off(self):
        """In a container with no network, where every tool may be called."""
        self.configure(server={"command": "python3", "network": "none", "env": {}})

    @property
    def called(self):
        """The tools that the server was really asked for, while it was not cut off."""
        return set((self.root / "log").read_text().split())

    def write(self, name, data):
        (self.root / name).parent.mkdir(exist_ok=True)
        (self.root / name).write_text(yaml.safe_dump(data))

    def read(self, name="scenarios/generated.yaml"):
        return yaml.safe_load((self.root / name).read_text())

    def ids(self, name="scenarios/generated.yaml"):
        return [scenario["id"] for scenario in self.read(name)["scenarios"]]

    def command(self, *argv, policy=None, **variables):
        """With no `policy` there is no key."""
        with ScriptedModel(policy) as model:
            done = command(*argv, cwd=self.root, **(model.environ if policy else {}), **variables)
        self.model_calls = len(model.requests)
        print(done.stdout, done.stderr)
        return done

    def generate(self, *flags, policy=None, **variables):
        policy = policy or Author([LISTING, BERTH, REMOVAL])
        return self.command("generate", "--output-dir=work", *flags, policy=policy, **variables)


@pytest.fixture
def harbour(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "support/servers/harbour.py", tmp_path)
    project = Harbour(tmp_path)
    project.configure()
    return project
