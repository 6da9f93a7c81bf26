"""A git repository with the pantry server and one pack, run as users run it."""

import textwrap
from pathlib import Path

from tests.support.project import command
from tests.support.repository import Repository

CALLS = """\
calls:
  - id: add
    tool: add_jar
    arguments: {label: rice, grams: 500}
    expect: {json: {label: rice, grams: 500}}
    save: {jar: id}
  - id: get
    tool: get_jar
    arguments: {id: "{jar}"}
    expect:
      json: {id: "{jar}"}
  - id: unknown
    tool: get_jar
    arguments: {id: nope}
    expect: {is_error: true, regex: "(?i)not found"}
  - id: sign
    tool: read_sign
    expect:
      regex: Open from \\d
"""


class Pantry(Repository):
    """Its first commit has the calls above."""

    def __init__(self, top):
        super().__init__(top)
        self.server["args"] = ["-S", "pantry.py"]
        self.fault("")
        self.pack(CALLS)
        self.commit()

    def fault(self, name):
        source = (Path(__file__).parent / "servers/pantry.py").read_text()
        (self.root / "pantry.py").write_text(source.replace('os.environ.get("FAULT", "")', repr(name)))

    def pack(self, text):
        (self.root / "pack.yaml").write_text(textwrap.dedent(text))

    def without_a_key(self, *words):
        self._save_config()
        return command(*words, cwd=self.root)
