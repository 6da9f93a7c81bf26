"""Why BuildKit gave up, from its plain progress. Only what is surely the Dockerfile's is `BuildFailed`."""

import re

from mcpbr_action.sandbox.interface import KILLED, Build, BuildFailed
from mcpbr_action.util.errors import InfraError
from mcpbr_action.util.text import clip, one_line

_LOG_LIMIT = 20_000
# A registry's answer comes last, after the image's name has been said three times.
_CAUSE_LIMIT = 2_000
_WRAPPERS = re.compile(
    r"^(?:(?:ERROR|failed to (?:build|solve(?: with frontend \S+)?|create LLB definition)): "
    r"|rpc error: code = \w+ desc = )+"
)
_EXITED = re.compile(r": exit code: (\d+)$")
_MISWRITTEN = re.compile(
    r"""dockerfile\ parse\ error | no\ build\ stage | Dockerfile\ cannot\ be\ empty | should\ not\ be\ blank
    | file\ with\ no\ instructions | failed\ to\ parse\ stage\ name | circular\ dependency
    | failed\ to\ process\ " | failed\ to\ compute\ cache\ key:.*(?:":?\ not\ found|lstat\ .*no\ such\ file)
    | cannot\ (?:copy\ to\ non-directory|replace\ to\ directory) | unable\ to\ find\ (?:user|group)""",
    re.VERBOSE,
)
# A command is said to exit when its container never started, too. With `exec:`, it named no program.
_MACHINES_FAULT = re.compile(
    r'(?i:no space left on device)|^(?:runc run failed|container_linux\.go):(?!.*exec: ").*', re.MULTILINE
)
_NEWER_FLAG = re.compile(
    r"[Uu]nknown flag: (?:--)?"
    r"(?:checksum|device|exclude|keep-git-dir|link|network|parents|security|start-interval|unpack)\b"
)
_HERE_DOCUMENT = re.compile(r"""(?im)^\s*(?:RUN|COPY|ADD)\b(?:.*\\\r?\n)*.*<<-?["']?\w""")


def failure(build: Build, progress: str, *, reads_here_documents: bool) -> InfraError:
    marked = re.findall(r"(?m)^ERROR: .*", progress) or progress.strip().splitlines() or ["no reason given"]
    cause = _WRAPPERS.sub("", marked[-1])
    failed = re.findall(r"(?m)^#(\d+) ERROR: ", progress)
    output = _output_of(failed[0], progress) if failed else ""
    message, log = f"{_name(build)} did not build", clip(output or progress, _LOG_LIMIT)
    if exited := _EXITED.search(cause):
        if found := _MACHINES_FAULT.search("\n".join(output.splitlines()[-40:])):
            return InfraError(f"{message}: {one_line(found[0])}", log)
        kind = InfraError if int(exited[1]) == KILLED else BuildFailed
        return kind(f"{message}: {one_line(cause[: exited.start()])}{exited[0]}", log)
    if "parse error" in cause and (
        _NEWER_FLAG.search(cause) or (not reads_here_documents and _has_here_document(build))
    ):
        return InfraError(
            f"{message}, as this engine's BuildKit is too old for it; update Docker, or begin the file "
            "with `# syntax=docker/dockerfile:1`.",
            log,
        )
    kind = BuildFailed if _MISWRITTEN.search(cause) else InfraError
    return kind(f"{message}: {one_line(cause, _CAUSE_LIMIT)}", log)


def too_slow(build: Build, progress: str) -> InfraError:
    """The Dockerfile's fault only if a command of its own was running, and no image was still on its way."""
    unfinished: dict[str, str] = {}
    for step, text in re.findall(r"(?m)^#(\d+) (.*)", progress):
        if begun := re.match(r"\[[^]]*\] (\w+)", text):
            unfinished[step] = begun[1]
        elif text.startswith(("DONE", "CACHED")):
            unfinished.pop(step, None)
    message, log = f"{_name(build)} did not build within {build.timeout:g} s", clip(progress, _LOG_LIMIT)
    if "RUN" in unfinished.values() and "FROM" not in unfinished.values():
        return BuildFailed(f"{message}.", log)
    return InfraError(f"{message}, because the engine or an image registry was slow; try again.", log)


def _name(build: Build) -> str:
    return f"{build.context.name}/{build.dockerfile}"


def _output_of(step: str, progress: str) -> str:
    """As the command printed it, without the step's number and the time."""
    return "".join(re.findall(rf"(?m)^#{step} \d+\.\d+ (.*\n)", progress))


def _has_here_document(build: Build) -> bool:
    return bool(_HERE_DOCUMENT.search((build.context / build.dockerfile).read_text(errors="replace")))
