"""Run folders: written as a run goes, and read back."""

from mcpbr_action.store.folder import (
    JUNIT,
    MARKER,
    RECORDING,
    REPORT,
    RESULTS,
    SARIF,
    SUMMARY,
    RunFolder,
    trial_folder,
)
from mcpbr_action.store.reading import read_run, read_transcript

__all__ = [
    "JUNIT",
    "MARKER",
    "RECORDING",
    "REPORT",
    "RESULTS",
    "SARIF",
    "SUMMARY",
    "RunFolder",
    "read_run",
    "read_transcript",
    "trial_folder",
]
