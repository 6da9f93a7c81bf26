"""The GitHub Action: its inputs and event, the stored reference, and what it posts. job.py has the steps."""
