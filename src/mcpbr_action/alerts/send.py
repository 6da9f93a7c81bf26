"""Telling each destination that a run is worse than its reference."""

from collections.abc import Callable

from mcpbr_action.alerts.settings import Alerts
from mcpbr_action.record.run import Run


def send_alerts(run: Run, alerts: Alerts, say: Callable[[str], None]) -> None:
    """Tell each destination if `run` is worse than its reference. This blocks, and never raises."""
    worse = run.regressions or (run.comparison and run.verdict == "fail")
    # A shard has seen only part of the run, so the merge speaks for it.
    if not worse or run.shard or alerts == Alerts():
        return
    from mcpbr_action.alerts.channels import Alert, channels

    for name, deliver in channels(alerts).items():
        try:
            sent = deliver(Alert.of(run))
        except Exception:
            # The verdict must survive, and the error's text may quote the address, which is a credential.
            sent = False
        say(f"Sent the {name} alert." if sent else f"The {name} alert was not delivered; check its settings.")
