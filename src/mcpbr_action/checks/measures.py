"""The figures of a live probe."""

import math

from mcpbr_action.core.observations import Live


def live_metrics(live: Live) -> dict[str, float]:
    """A figure that was not measured is absent."""
    valid = [call for call in live.calls if call.purpose == "valid"]
    figures: dict[str, float] = {
        "startup_ms": round(live.startup_seconds * 1000),
        "tools_called": len({call.tool for call in valid}),
        "tools_succeeded": len({call.tool for call in valid if call.exchange.succeeded}),
    }
    if latencies := sorted(seconds for load in live.loads for seconds in load.latencies):
        figures["latency_samples"] = len(latencies)
        for rank in (50, 95, 99):
            figures[f"p{rank}_ms"] = round(latencies[math.ceil(rank * len(latencies) / 100) - 1] * 1000, 2)
        bursts = [burst for load in live.loads for burst in load.bursts]
        failed_at = min((burst.width for burst in bursts if burst.failure), default=math.inf)
        figures["stable_concurrency"] = max((b.width for b in bursts if b.width < failed_at), default=1)
    return figures
