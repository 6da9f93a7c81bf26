"""Plumbing with no knowledge of runs: errors, text, files, JSON, secrets and concurrency."""
