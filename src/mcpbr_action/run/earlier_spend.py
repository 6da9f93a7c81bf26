"""What the earlier attempts at a run have paid."""

from pathlib import Path

from mcpbr_action.model.gateway import Gateway
from mcpbr_action.model.ledger import Entry, parse_entries
from mcpbr_action.model.prices import Tariff
from mcpbr_action.record.store import MAX_RESULTS_BYTES, RESULTS, SPEND, STARTED, read_run
from mcpbr_action.run.resume import saved_trials
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import read_limited


def count_earlier_spend(folder: Path, gateway: Gateway) -> None:
    """Before any model call, since the checks make theirs before it is known whether the run can go on."""
    if not (folder / STARTED).is_file():
        return
    file, ledger = folder / SPEND, gateway.budget.ledger
    if file.is_file():
        ledger.take_in(parse_entries(read_limited(file, str(file), MAX_RESULTS_BYTES)))
    else:
        ledger.take_in([_without_a_ledger(folder, gateway.tariff)])
    ledger.keep_in(file)


def _without_a_ledger(folder: Path, tariff: Tariff) -> Entry:
    """The results know of the checks' calls too, and the trials of an attempt that wrote no results."""
    trials = saved_trials(folder)
    costs = [tariff.charge(trial.usage) if trial.cost is None else trial.cost for trial in trials]
    try:
        reported = read_run(folder / RESULTS).summary.spent
    except UsageError:
        reported = 0.0
    guessed = reported is None or any(trial.cost is None for trial in trials)
    return Entry(call="earlier", usd=max(sum(costs), reported or 0.0), guessed=guessed)
