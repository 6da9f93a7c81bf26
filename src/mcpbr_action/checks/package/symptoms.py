"""Reading what a broken package printed."""

import re

from mcpbr_action.checks.package.published import FOLDER
from mcpbr_action.record.package import PackageFault, Stage
from mcpbr_action.util.text import clip, one_line, printable

LACKS_SOMETHING = re.compile(
    r"(?:Cannot find (?:module|package)|No module named|cannot import name|does not provide an export"
    r"|Package subpath|ENOENT|No such file or directory).*"
)

_PLACE = re.compile(
    rf"(?:file://)?{FOLDER}/(?:node_modules/(?:\.bin/)?|venv/(?:bin/|lib/[^/]+/site-packages/))"
)
_TELLING = (
    re.compile(r"^[\w.]*(?:Error|Exception)(?: \[\w+\])?: .*", re.MULTILINE),
    LACKS_SOMETHING,
    re.compile(r"(?:No matching version|Not Found - |Because |unable to resolve).*"),
    re.compile(r"^.*(?:error(?! A complete log)|not found).*", re.MULTILINE | re.IGNORECASE),
)
_QUOTED = re.compile(r"""(?<!\w)['"]([^'"\s]+)['"]""")
_LOG_CHARACTERS = 2000


def fault_of(stage: Stage, what: str, log: str, tool: str | None = None) -> PackageFault:
    log = _PLACE.sub("", printable(clip(log, 10 * _LOG_CHARACTERS)))
    line = one_line(next((found[-1] for each in _TELLING if (found := each.findall(log))), ""))
    # Any change moves the lines of a trace, and the versions in an installer's complaint.
    quoted = _QUOTED.search(line)
    symptom = "" if stage in ("pack", "install") else quoted[1] if quoted else re.sub(r"\d+", "", line)
    said = f": `{line.replace('`', '')}`" if line else ""
    return PackageFault(
        stage=stage, symptom=symptom, what=what + said, tool=tool, log=clip(log, _LOG_CHARACTERS)
    )
