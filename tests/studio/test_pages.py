"""The studio in a real browser."""

import json
import shlex
import sys

import pytest
from playwright.sync_api import expect

from mcpbr_action.demo import example
from mcpbr_action.record.run import Problem
from tests.support.browser import browser, fits_its_window, visiting  # noqa: F401
from tests.support.hostile import TEXT, hostile_run
from tests.support.saved_runs import save_run

pytestmark = pytest.mark.xdist_group("studio")
MARKUP = "</textarea></script><img src=x onerror=alert(1)>"


@pytest.fixture
def page(browser, studio):  # noqa: F811
    with visiting(browser, studio.url) as page:
        yield page


def add_server(page, target):
    page.get_by_role("link", name="Add a server").click()
    page.get_by_label("Name").fill("notes")
    page.get_by_label("Command or URL").fill(target)
    page.keyboard.press("Enter")


def test_an_added_server_shows_its_tools_and_checks_and_gets_a_starter_pack(page, studio):
    server = studio.root / "server.py"
    lists = {
        "resources/list": {"resources": [{"uri": "depot://parts", "name": "parts", "description": MARKUP}]},
        "prompts/list": {"prompts": [{"name": "reorder"}]},
    }
    source = server.read_text().replace('{"tools": {}}', '{"tools": {}, "resources": {}, "prompts": {}}')
    more = f'    if method in {lists}:\n        return {{"result": {lists}[method]}}\n    if method == "ping"'
    server.write_text(source.replace('    if method == "ping"', more).replace("How many of", MARKUP))
    add_server(page, f"{shlex.quote(sys.executable)} server.py")
    expect(page.locator(".tool code")).to_have_count(3)
    expect(page.locator("h1")).to_have_text("depot")
    expect(page.locator("#tools")).to_contain_text(MARKUP)
    expect(page.locator("#resources tr")).to_have_text(f"depot://parts{MARKUP}")
    expect(page.locator("#prompts tr")).to_have_text("reorder")
    expect(page.locator(".families")).to_contain_text("contract")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#saved")).to_have_text("Saved")
    assert "find_supplier" in (studio.root / "scenarios/notes.yaml").read_text()
    page.set_viewport_size({"width": 375, "height": 720})
    assert fits_its_window(page)


def test_a_server_that_will_not_start_shows_its_last_words(page, studio):
    (studio.root / "dead.py").write_text(f"raise SystemExit({MARKUP!r})")
    add_server(page, f"{shlex.quote(sys.executable)} dead.py")
    expect(page.locator("#check-refusal")).to_contain_text(MARKUP)


def test_an_edited_scenario_is_run_and_its_trace_arrives_before_it_ends(page, studio):
    editor, good = page.get_by_label("Text of the file"), (studio.root / "scenarios/depot.yaml").read_text()
    editor.fill(good.replace("must_call", "must_cal"))
    page.get_by_role("button", name="Run").click()
    expect(page.locator("#refusal")).to_contain_text("scenarios/depot.yaml:5")
    editor.fill(good.replace("Ask for", f"Ask {MARKUP} for"))
    page.get_by_label("Scenario").select_option("manners")
    studio.may_answer.clear()
    page.get_by_role("button", name="Run").click()
    page.locator(".step.server summary", has_text="1290").click()
    expect(page.locator(".step.user")).to_contain_text(MARKUP)
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    studio.may_answer.set()
    expect(page.locator("#status .tag")).to_have_text("pass")
    expect(page.locator(".step").last).to_contain_text("It costs 1290.")
    expect(page.locator(".step.server .body")).to_be_visible()
    expect(page.locator("#trials button")).to_have_text(["manners"])
    page.reload()
    assert MARKUP in editor.input_value()
    page.get_by_role("link", name="Open the report").click()
    expect(page.locator("tr.task code")).to_have_text(["manners"])


def test_a_trial_becomes_a_scenario_in_a_new_pack(page, studio):
    page.get_by_label("Scenario").select_option("manners")
    page.get_by_role("button", name="Run").click()
    expect(page.locator("#status .tag")).to_have_text("pass")
    page.get_by_role("button", name="Make a scenario").click()
    expect(page.locator("#saved")).to_contain_text("Wrote scenarios/generated.yaml")
    text = (studio.root / "scenarios/generated.yaml").read_text()
    assert "1290" in text
    expect(page.get_by_label("Text of the file")).to_have_value(text)


def test_two_runs_make_a_trend_a_comparison_and_exports(page, studio):
    for verdict in ("pass", "fail"):
        page.get_by_role("button", name="Run").click()
        expect(page.locator("#status .tag")).to_have_text(verdict)
        if verdict == "pass":
            example.break_tool(studio.root)
    page.get_by_role("link", name="Runs").click()
    heights = [dot.get_attribute("cy") for dot in page.locator(".trend g.mcp circle").all()]
    assert heights == ["0.0%", "50.0%"]
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON").first.click()
    assert json.loads(download.value.path().read_text())["verdict"] == "fail"
    with page.expect_download() as download:
        page.get_by_role("link", name="Markdown").first.click()
    assert download.value.path().read_text().startswith("### ❌")
    for box in page.get_by_role("checkbox").all():
        box.check()
    page.get_by_role("button", name="Compare").click()
    expect(page.locator(".first mark")).to_have_text(["12.9", "1290"])


def test_a_saved_runs_words_and_its_folders_name_stay_text(page, studio):
    names = ["a?b#c%41 <img src=x onerror=alert(1)>", "\"'\\ \N{SLIGHTLY SMILING FACE}"]
    for name in names:
        run = hostile_run(problems=[Problem(kind="server", title=TEXT, detail=TEXT, log=TEXT)])
        save_run(studio.root / "mcpbr-results" / name, run)
    (studio.root / "mcpbr-results/<img src=x>").mkdir()
    (studio.root / "mcpbr-results/<img src=x>/results.json").write_text(TEXT)
    page.reload()
    expect(page.locator("#reference option")).to_have_count(3)
    page.get_by_role("link", name="Runs").click()
    expect(page.locator(".aside")).to_contain_text("<img src=x>")
    expect(page.locator(".trend figcaption")).to_contain_text("MARK")
    assert page.locator("img").count() == 0
    with page.expect_download() as download:
        page.get_by_role("row").filter(has_text="a?b").get_by_role("link", name="JSON").click()
    assert json.loads(download.value.path().read_text())["notes"] == [TEXT]
    for box in page.get_by_role("checkbox").all():
        box.check()
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("tr.task code")).to_contain_text("MARK")
    assert page.locator("img, a[href^=javascript]").count() == 0
