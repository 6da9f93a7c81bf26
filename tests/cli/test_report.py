"""`mcpbr-action report`."""

import base64
import re
import zlib

from tests.support import runs
from tests.support.project import command
from tests.support.saved_runs import save_run


def unpacked(folder):
    packed = re.findall(r'<script type="text/plain" id=".*?">(.*?)<', (folder / "report.html").read_text())
    return "".join(zlib.decompress(base64.b64decode(each)).decode() for each in packed)


def test_a_downloaded_run_is_rendered_again_with_no_engine_and_no_key(tmp_path):
    folder = save_run(tmp_path / "run", runs.regressed_run())
    (folder / ".mcpbr-run").unlink()  # Artifacts leave hidden files out.
    (folder / "trials/hard/mcp-1/transcript.json").write_text('{"steps": [')
    results = (folder / "results.json").read_bytes()
    done = command("report", "run", cwd=tmp_path, DOCKER_HOST="unix:///nowhere")
    assert (done.returncode, done.stdout, done.stderr) == (0, "run/report.html\n", "")
    assert all("rename-symbol" in (folder / name).read_text() for name in ("summary.md", "junit.xml"))
    assert "Find it." in unpacked(folder)
    assert (folder / "results.json").read_bytes() == results


def test_links_in_a_folder_are_neither_read_nor_written_through(tmp_path):
    folder = save_run(tmp_path / "run", runs.regressed_run())
    private = tmp_path / "private" / "notes.txt"
    private.parent.mkdir()
    private.write_text("my own words")
    (folder / "report.html").symlink_to(private)
    (folder / "trials/hard/mcp-1/log.txt").symlink_to(private)
    (folder / "trials/hard/baseline-1").rename(tmp_path / "moved")
    (folder / "trials/hard/baseline-1").symlink_to(private.parent)
    assert command("report", "run", cwd=tmp_path).returncode == 0
    assert "my own words" not in unpacked(folder)
    assert private.read_text() == "my own words"


def test_what_is_no_run_folder_is_refused(tmp_path):
    for target, cause in ((".", "results.json"), ("absent", "is not a folder")):
        done = command("report", target, cwd=tmp_path)
        assert done.returncode == 2
        assert cause in done.stderr
