"""The flags that `run`, `compare` and `merge` share."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from mcpbr_action.util.errors import UsageError

if TYPE_CHECKING:
    from mcpbr_action.record.gate_settings import GateConfig


fail_on_option = click.option(
    "--fail-on",
    metavar="KINDS",
    help="What gives a non-zero status: any (the default), never, or some of "
    "server, checks, regression, decline, scenario, limit and error.",
)


def gate_options(command: Callable[..., int]) -> Callable[..., int]:
    threshold = click.option(
        "--regression-threshold",
        type=click.FloatRange(0, 1),
        metavar="SHARE",
        help="The share of tasks that may regress.",
    )
    return threshold(fail_on_option(command))


def gate_with(gate: "GateConfig", threshold: float | None) -> "GateConfig":
    if threshold is not None and math.isnan(threshold):
        raise UsageError("--regression-threshold must be a number from 0 to 1.")
    return gate if threshold is None else gate.model_copy(update={"regression_threshold": threshold})
