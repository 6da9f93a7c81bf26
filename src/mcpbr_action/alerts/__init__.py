"""Regression alerts to Slack, Discord and email."""
