"""Trials: one attempt from set-up to grade, and many at once."""
