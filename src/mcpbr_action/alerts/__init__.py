"""Regression alerts."""
