"""Usage: python -m benchmarks.report_page

Writes and opens report.html for 125 and for 500 tasks, each with two trials of 50 turns.
"""

import base64
import random
import resource
import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from mcpbr_action.run.outputs import report_page
from tests.support import runs
from tests.support.saved_runs import make_transcript, save_run


def measure(count: int, folder: Path) -> tuple[float, float]:
    # Random text, which compresses far worse than real results do.
    transcript = make_transcript(*(base64.b64encode(random.randbytes(750)).decode() for _ in range(50)))
    tasks = [runs.make_task(f"task-{number}", "P" if number else "F") for number in range(count)]
    run = runs.make_run(tasks, [runs.make_change("task-0", "regressed")])
    save_run(folder, run, lambda trial: (transcript, {}))
    began = time.perf_counter()
    size = (folder / "report.html").write_bytes(report_page(run, folder))
    writing = time.perf_counter() - began
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.perf_counter()
        page.goto((folder / "report.html").as_uri())
        page.wait_for_selector(".trial .step")
        opening = time.perf_counter() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(
        f"{count} tasks: {size / 1e6:.1f} MB, peak {peak:.0f} MB, write {writing:.2f} s, open {opening:.2f} s"
    )
    return writing, opening


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (measure(count, Path(scratch, str(count))) for count in (125, 500))
    print(f"4 times the tasks: write {large[0] / small[0]:.1f} times, open {large[1] / small[1]:.1f} times")
