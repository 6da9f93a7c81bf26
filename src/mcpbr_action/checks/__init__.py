"""Judges a server without running a task: `probe` observes it, and the rules read what was seen."""
