"""Where the processors' time goes in our run of the six tasks and in the floor's. It needs `perf`."""

import os
import re
import subprocess
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from benchmarks.speed import toy
from benchmarks.speed.floor import time_the_floor
from benchmarks.speed.rig import BUGS, Rig
from mcpbr_action.demo.scripted_model import ScriptedModel

_HERTZ = 500
_DRIVER = "The runner, or the floor's loop; the scripted model"
_BY_PROGRAM = {
    _DRIVER: "mcpbr-action",
    "The engine": "docker|containerd|runc|exe$",
    "Claude Code": "claude|Bun|HeapHelper|HTTP Client|mi-scavenger",
    "The tests and the server": "python",
    "Idle": "swapper",
    "Shells, git, the relay and the kernel's threads": "",
}


def profile(rig: Rig, scratch: Path) -> None:
    root = toy.create(scratch / "profile", rig, BUGS)
    with ScriptedModel(toy.policy) as model:
        sides = (lambda: toy.time_ours(root, model, BUGS, "live"), lambda: time_the_floor(rig, BUGS, model))
        for side in sides:  # To fill the page cache.
            side()
        ours, floor = (_sampled(side, scratch / "perf.data") for side in sides)
    print("| Processor seconds | Ours | The floor | More |\n|---|---|---|---|")
    for part in _BY_PROGRAM:
        print(f"| {part} | {ours[part]:.1f} | {floor[part]:.1f} | {ours[part] - floor[part]:.1f} |")
    print(f"| In all | {ours.total():.1f} | {floor.total():.1f} | {ours.total() - floor.total():.1f} |")


def _sampled(work: Callable[[], float], data: Path) -> Counter[str]:
    record = ["perf", "record", "--all-cpus", "--event=cpu-clock", f"--freq={_HERTZ}", f"--output={data}"]
    waiting = ["sh", "-c", "echo; exec cat"]
    with subprocess.Popen(
        [*record, "--quiet", *waiting], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as perf:
        perf.stdout.readline()
        work()
    samples = subprocess.check_output(["perf", "script", f"--input={data}", "--fields=comm,pid"], text=True)
    seconds = Counter()
    for program, pid in (line.strip().rsplit(maxsplit=1) for line in samples.splitlines()):
        part = next(part for part, pattern in _BY_PROGRAM.items() if re.match(pattern, program))
        seconds[_DRIVER if int(pid) == os.getpid() else part] += 1 / _HERTZ
    return seconds
