"""What a server is sent for the arguments under `checks.call`."""

import json

import pytest

from mcpbr_action.checks.probe.given_arguments import typed
from mcpbr_action.config.documents import Unquoted
from tests.support.ledger import Ledger

CONFIG = """\
checks:
  call:
    get_owner:
    get_balance:
      account: 1.10
      limit: 5
      quoted: "5"
      from_a_variable: ${PAGE:-2}
      closed: false
      cursor: null
      unset:
      filter: {ids: [1, two], rate: 0.5}
"""


def test_each_value_arrives_with_its_type(tmp_path):
    start = "tools.append(tool('get_owner'))\nfor each in tools: each['annotations'] = {}"
    Ledger(tmp_path).write("print(json.dumps([name, given]), file=open('got', 'a')) or text('Fine')", start)
    Ledger(tmp_path).check(config=CONFIG)
    expected = {"account": "1.10", "limit": 5, "quoted": "5", "from_a_variable": 2, "closed": False}
    expected |= {"cursor": None, "filter": {"ids": [1, "two"], "rate": 0.5}}
    calls = [["get_balance", expected], ["get_owner", {"account": "A-17"}]]
    assert (tmp_path / "got").read_text().splitlines() == list(map(json.dumps, calls))


@pytest.mark.parametrize(
    ("written", "schema", "sent"),
    [
        ("True", {}, True),
        ("-1e3", {}, -1000.0),
        ("1e999", {}, "1e999"),
        ("0755", {}, "0755"),
        ("no", {}, "no"),
        ("2024-01-15", {}, "2024-01-15"),
        ("007", {"type": "integer"}, 7),
        (".5", {"type": "number"}, 0.5),
        ("no", {"type": "boolean"}, False),
        ("many", {"type": "integer"}, "many"),
        ("true", {"type": "string"}, "true"),
        ("5", {"enum": ["5", "10"]}, "5"),
        ("5", {"type": ["string", "integer"]}, 5),
        ("5", {"anyOf": [{"type": "string"}, {"type": "null"}]}, "5"),
        ("5", {"allOf": [{"minLength": 1}, {"$ref": "#/$defs/code"}]}, "5"),
    ],
)
def test_the_schema_settles_an_unquoted_value_at_any_depth(written, schema, sent):
    inner = {"type": "array", "items": {"additionalProperties": schema}}
    root = {"properties": {"rows": inner}, "$defs": {"code": {"type": "string"}}}
    got = typed({"rows": [{"value": Unquoted(written)}]}, root)["rows"][0]["value"]
    assert (got, type(got)) == (sent, type(sent))
