"""Two finished runs, set against each other."""

from mcpbr_action.compare.gate import Gate, require_comparable
from mcpbr_action.compare.verdict import conclude
from mcpbr_action.record.run import Run


def compare_saved(reference: Run, run: Run, reference_name: str) -> Run:
    """`run` as if `reference` had been its reference, except that no further trial can be had."""
    if run.tasks and not run.stopped_by:
        require_comparable(Gate(run, reference), reference_name)
    return conclude(run.model_copy(update={"reference_notes": []}), reference, run.summary.spent)
