"""The GitHub Action: inputs, reference, run, report."""

import os
import sys

from mcpbr_action.action.container import Container
from mcpbr_action.action.job import run_job
from mcpbr_action.cli import collect_garbage_rarely


def main(argv: list[str]) -> int:
    """With `--in-container`, the job's variables arrive on standard input, as `env -0` writes them."""
    collect_garbage_rarely()
    if argv == ["--in-container"]:
        container = Container(sys.stdin.buffer.read())
        return run_job(container.environ, container.ready)
    return run_job(os.environ)
