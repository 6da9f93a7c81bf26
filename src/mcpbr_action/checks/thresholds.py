"""Where the probe looks closer, and so where a rule can report."""

from statistics import median_low

MOST_REQUESTS = 40
"""Of one call to a sealed server. The rest are refused."""
SLOW_START_SECONDS = 4
NARROW = 4
"""The calls at once that every server should take."""
WIDE = 16
"""The calls at once that a server should take, or refuse with a word on its limit."""
QUEUE_SECONDS = 0.05
"""Calls that are quicker than this lose nothing by waiting for each other."""
LEAK_BYTES_A_CALL = 30_000
LARGEST_POOL = 32
"""Of files, connections and threads."""
_STALL_SECONDS = 0.75


def stalls(latencies: list[float]) -> list[float]:
    """The calls that were slow, and ten times as slow as the usual one."""
    least = max(_STALL_SECONDS, 10 * median_low(latencies or [0]))
    return [seconds for seconds in latencies if seconds > least]
