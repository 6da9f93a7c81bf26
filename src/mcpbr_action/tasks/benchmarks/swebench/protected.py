"""The files that decide how the tests run, which are graded as the image has them."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath

from mcpbr_action.tasks.benchmarks.swebench.instance import Instance

_RUNNER_FILES = re.compile(
    r"""
    (^|/) (
        conftest\.py | \.?pytest\.(ini|toml) | tox\.(ini|toml) | toxfile\.py | runtests\.py
        # Python and pytest load these unasked.
        | (site|user)customize(\.py|/.*) | [^/]*\.pth | [^/]*\.(egg|dist)-info/.*
    )$
    # They hold the runner's settings, and installing the project runs them.
    | ^(setup\.py|setup\.cfg|pyproject\.toml)$
    | ^(test|testing)/ | (^|/)tests/
    # `python -m` would find these before the real ones.
    | ^(_?pytest|pluggy|unittest|tox|pip)(\.py$|/)
    """,
    re.VERBOSE,
)
_PATCHED_FILE = re.compile(r'(?m)^diff --git "?a/(.+?)"? "?b/(.+?)"?$')


def protection(instance: Instance) -> Callable[[str], bool]:
    """Tells whether a change to a path is set aside. What the reference fix changes is fair to change."""
    hidden = _patched_files(instance.test_patch)
    hidden |= {str(folder) for path in hidden for folder in PurePosixPath(path).parents}
    fair = _patched_files(instance.patch)
    # The first word of a command in the script, such as bin/test.
    commands = set(re.findall(r"(?m)^(?:\w+=\S* +)*(?:\./)?([\w./-]+)(?= |$)", _own_lines(instance)))

    def is_protected(path: str) -> bool:
        runs_tests = path in commands or _RUNNER_FILES.search(path) is not None
        return path in hidden or (runs_tests and path not in fair)

    return is_protected


def _patched_files(patch: str) -> set[str]:
    return {path for pair in _PATCHED_FILE.findall(patch) for path in pair}


def _own_lines(instance: Instance) -> str:
    return instance.eval_script.replace(instance.test_patch, "")
