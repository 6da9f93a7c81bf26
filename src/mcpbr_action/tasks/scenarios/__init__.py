"""Scenario packs: the user's own requests, each graded by a rubric."""
