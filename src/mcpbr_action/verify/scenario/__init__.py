"""Grades a scenario by its rubric."""
