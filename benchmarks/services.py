"""What Postgres adds to a trial after the first, with a small seed and with 100,000 rows.

A trial here is a start of a small server in its container, and a wait that stands for the model's
time. With no wait, the next database has no time to start ahead, which is the worst case. Each figure is the
mean of trials that run one after another, less that of the same trials with no service.

Usage: eval "$(scripts/engine env)"; python -m benchmarks.services [--trials 9]
"""

import argparse
import os
import tempfile
import time
from contextlib import aclosing
from pathlib import Path
from typing import Any

import anyio

from benchmarks.upstream import SERVER
from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.sandbox.engine import open_engine
from mcpbr_action.sandbox.interface import Engine
from mcpbr_action.server.launcher import container_server
from mcpbr_action.util.secrets import Redactor
from tests.support.postgres import postgres_image

ROWS = (10, 100_000)
WAITS = (0, 3)
SEED = "CREATE TABLE notes AS SELECT id, md5(id::text) AS title FROM generate_series(1, {}) AS id;"


async def seconds(engine: Engine, root: Path, services: dict[str, Any], trials: int) -> list[float]:
    """Of the set-up with a first start, and then of a trial for each of `WAITS`."""
    config = ServerConfig(command="python3", args=["server.py"], network="none", services=services)
    server = container_server(config, Checkout(root), engine, answers=[], redact=Redactor())
    found = []
    async with aclosing(server):
        for count, wait in [(1, 0), *((trials, wait) for wait in WAITS)]:
            began = time.perf_counter()
            for _ in range(count):
                async with server.start(None, None):
                    await anyio.sleep(wait)
            found.append((time.perf_counter() - began) / count)
    return found


async def measure(root: Path, trials: int) -> None:
    (root / "server.py").write_text(SERVER)
    postgres = {"image": postgres_image(), "env": {"POSTGRES_PASSWORD": "postgres"}, "ports": [5432]}
    postgres |= {
        "options": "--health-cmd pg_isready",
        "files": {"/docker-entrypoint-initdb.d/a.sql": "a.sql"},
    }
    environ = {name: value for name, value in os.environ.items() if name.startswith(("DOCKER_", "MCPBR_"))}
    async with open_engine(environ) as engine:
        without = await seconds(engine, root, {}, trials)
        print("| Rows | Once a run | " + " | ".join(f"A trial that waits {wait} s" for wait in WAITS) + " |")
        print("|---" * (2 + len(WAITS)) + "|")
        for rows in ROWS:
            (root / "a.sql").write_text(SEED.format(rows))
            taken = await seconds(engine, root, {"postgres": postgres}, trials)
            added = (f"{one - other:.2f} s" for one, other in zip(taken, without, strict=True))
            print(f"| {rows:,} | {' | '.join(added)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=9)
    with tempfile.TemporaryDirectory() as scratch:
        anyio.run(measure, Path(scratch), parser.parse_args().trials)


if __name__ == "__main__":
    main()
