"""Real servers, and how much of their scenarios replays. `benchmarks/replay.py --servers` runs it."""
