"""Calls every tool of a sealed server, and records what it sends and returns. `flow.py` has the steps."""
