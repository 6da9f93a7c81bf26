"""Where the probe looks closer, and so where a rule can report."""

SLOW_START_SECONDS = 4
NARROW = 4
"""The calls at once that every server should take."""
QUEUE_SECONDS = 0.05
"""Calls that are quicker than this lose nothing by waiting for each other."""
LEAK_BYTES_A_CALL = 30_000
