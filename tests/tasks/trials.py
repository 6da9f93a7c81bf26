"""A trial as the runner makes it, with a shell script for an agent."""

from mcpbr_action.record.transcript import Transcript
from mcpbr_action.tasks.task import Attempt


async def graded(engine, task, script="", *, solve=False):
    async with task.fresh_sandbox(engine) as (sandbox, start):
        if solve:
            assert await task.verifier.solve(sandbox)
        if script:
            done = await sandbox.run(f"set -e\n{task.shell_setup}\n{script}", timeout=300)
            assert done.exit_code == 0, done.output
        return await task.verifier.grade(Attempt("mcp", Transcript(), sandbox, start, engine))
