"""Results files in mcpbr's format."""

import json

SOLVED = {
    "resolved": True,
    "patch_applied": True,
    "tokens": {"input": 900, "output": 50},
    "iterations": 3,
    "tool_calls": 2,
    "cost": 0.01,
    "tool_usage": {"mcp__docs__look__up": 1, "Bash": 1},
    "fail_to_pass": {"passed": 1, "total": 1},
}


def results_file(folder, arms, harness="claude-code"):
    """`arms` has each task's `mcp` arm, by id."""
    config = {"model": "haiku", "agent_harness": harness, "timeout_seconds": 300, "max_iterations": 10}
    results = {
        "metadata": {"timestamp": "2026-12-30T06:59:43.993928+00:00", "config": config},
        "summary": {"improvement": "N/A"},
        "tasks": [{"instance_id": task, "mcp": arm} for task, arm in arms.items()],
    }
    path = folder / "mcpbr-reference.json"
    path.write_text(json.dumps(results))
    return path
