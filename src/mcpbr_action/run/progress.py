"""A progress bar on a terminal, and a few plain lines anywhere else."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from mcpbr_action.record.transcript import Transcript
from mcpbr_action.record.trial import Arm, Trial
from mcpbr_action.util.secrets import Redactor
from mcpbr_action.util.text import loggable, one_line

_LINES = 5


class Progress:
    def __init__(
        self, redact: Redactor, draw: Callable[[int, int], None] | None = None, *, verbose: bool = False
    ) -> None:
        self._redact = redact
        self._draw = draw
        self._verbose = verbose
        self._done = self._total = 0

    def say(self, line: str) -> None:
        print(loggable(self._redact(line)), file=sys.stderr, flush=True)

    def expect(self, trials: int) -> None:
        self._total += trials
        if self._draw:
            self._draw(self._done, self._total)

    def began(self, task_id: str, arm: Arm, transcript: Transcript) -> None:
        """An agent has started, and `transcript` grows as it goes."""

    def finished(self, trial: Trial) -> None:
        self._done += 1
        if self._verbose or trial.outcome == "error" or trial.refused:
            self.say(f"{one_line(trial.task_id)} [{trial.arm}]: {trial.outcome}. {trial.reason}".rstrip())
        if self._draw:
            self._draw(self._done, self._total)
        elif self._done * _LINES // self._total > (self._done - 1) * _LINES // self._total:
            self.say(f"{self._done} of {self._total} trials done.")

    def finished_together(self, name: str, trials: Sequence[Trial]) -> None:
        """The calls of one play of the series `name`."""
        for trial in trials:
            self.finished(trial)


@contextmanager
def open_progress(environ: Mapping[str, str], redact: Redactor, *, verbose: bool) -> Iterator[Progress]:
    if environ.get("CI") or not sys.stderr.isatty():
        yield Progress(redact, verbose=verbose)
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("Trials"),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as display:
        bar = display.add_task("", visible=False)
        yield Progress(
            redact,
            lambda done, total: display.update(bar, completed=done, total=total, visible=True),
            verbose=verbose,
        )
