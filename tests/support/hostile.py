"""Text that would act on a terminal, a CI log, a page or a YAML file."""

import re

from mcpbr_action.record.server_info import ServerInfo, Tool
from tests.support import runs

HOSTILE = (
    "x\n::error::MARK\r::stop-commands::a\n  ::add-mask::b ##[error]c \x1b]0;title\x07\x9b2J\u202e @octocat"
)
ACTS = re.compile("(?m)^\\s*::|##\\[|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")
MARKUP = "</script><img src=x onerror=alert(1)>"
TEXT = f"{HOSTILE}{MARKUP}\n- a: [*b, '\" #\x85\u2028\x7f\ufffe 🙂"


def hostile_run(name=TEXT, **fields):
    return runs.make_run(
        [runs.make_task(name, "F", reason=TEXT)],
        notes=[TEXT],
        reference_notes=[TEXT],
        server=ServerInfo(name=TEXT, tools=[Tool(name=TEXT, description=TEXT, input_schema={})]),
        findings=[runs.make_finding("error", rule=TEXT, tool=TEXT, message=TEXT, fix=TEXT)],
        metadata={"ref": TEXT, "commit": TEXT, "url": f"javascript:{TEXT}"},
        **fields,
    )
