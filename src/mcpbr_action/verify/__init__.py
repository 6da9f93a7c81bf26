"""Verifiers: they ready a task's sandbox, and grade what the agent left in it."""
