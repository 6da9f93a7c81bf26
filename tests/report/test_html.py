"""report.html in a real browser."""

import base64

import pytest
from playwright.sync_api import expect

from mcpbr_action.record import store
from mcpbr_action.record.base import Location
from mcpbr_action.record.run import Problem
from mcpbr_action.record.server_info import ServerInfo, Tool
from mcpbr_action.record.trial import Difference, Score
from mcpbr_action.report.html import Allowance
from mcpbr_action.run.outputs import report_page
from tests.support import runs
from tests.support.browser import browser, fits_its_window, visiting  # noqa: F401
from tests.support.saved_runs import make_transcript, save_run

pytestmark = pytest.mark.xdist_group("html")
PAGES = [f"page {number}" for number in range(30)]


@pytest.fixture
def show(browser, tmp_path):  # noqa: F811
    def show(run, *contents, allowance=None, fragment="", **context):
        folder = save_run(tmp_path / "run", run, *contents)
        (folder / store.REPORT).write_bytes(report_page(run, folder, allowance))
        return visiting(browser, (folder / store.REPORT).as_uri() + fragment, **context)

    return show


def regression(difference=None):
    """The 21st of 30 calls gives another result than it gave the reference."""
    run = runs.regressed_run()
    broken = run.tasks[2].mcp.trials[0]
    broken.difference = difference or Difference(kind="result", tool="search", step=41)
    reference = {store.RECORDING: make_transcript(*PAGES).model_dump_json().encode()}

    def contents(trial):
        if trial is broken:
            return make_transcript(*PAGES[:20], "page missing", *PAGES[21:]), reference
        return make_transcript(*PAGES[:1] if trial.arm == "mcp" else []), {}

    return run, contents


@pytest.mark.parametrize("width", [1280, 375])
def test_a_regression_opens_at_the_call_that_differs(show, width):
    with show(*regression(), viewport={"width": width, "height": 720}) as page:
        expect(page.locator(".first mark")).to_have_text(["missing", "20"])
        expect(page.locator(".first mark").first).to_be_in_viewport()
        expect(page.locator("#reminder")).to_be_in_viewport()
        expect(page.locator("h1")).to_have_text("1 task regressed")
        assert fits_its_window(page)
        page.get_by_role("button", name="Show 41 earlier steps").click()
        expect(page.locator(".line:not(.sides)")).to_have_count(62)


@pytest.mark.parametrize(("kind", "title"), [("definition", "definition of search"), ("result", "result of")])
def test_a_difference_that_no_step_shows_is_quoted(show, kind, title):
    difference = Difference(kind=kind, tool="search", step=999, before="Finds notes", now="Finds things")
    with show(*regression(difference)) as page:
        expect(page.locator(".marker")).to_contain_text(title)
        expect(page.locator(".first mark")).to_have_text(["things", "notes"])


def test_the_arms_are_compared_from_their_first_difference(show):
    with show(*regression(), fragment="#trial=add-import/mcp/1") as page:
        expect(page.locator(".step")).to_have_count(4)
        expect(page.locator(".step.model").first).to_contain_text("1,200 in, 34 out · $0.0041")
        expect(page.locator(".step.server")).to_contain_text("250 ms")
        page.get_by_label("Compare with").select_option(label="No server, trial 1: failed")
        expect(page.locator(".first summary")).to_contain_text(["calls search", "Done."])


def test_a_trial_shows_its_scorecard_patch_and_failing_tests(show):
    scores = [
        Score(name="Calls `search`", passed=True, weight=2),
        Score(name="Invents nothing", passed=False, detail="It made up a date.", location=runs.CONFIG),
    ]
    task = runs.make_task("find", "F", None, scorecard=scores, failing_tests=["test_dates"])
    task.must_pass = True
    files = {"patch.diff": b"--- a\n+++ b\n-old\n+new \xff\n"}
    with show(runs.make_run([task]), lambda trial: (make_transcript(), files)) as page:
        expect(page.locator(".scorecard li")).to_contain_text(["weight 2", "mcpbr.yaml:2It made up a date."])
        expect(page.locator(".added").last).to_have_text("+new \ufffd")
        expect(page.get_by_text("test_dates")).to_be_visible()


def image(width, media_type="image/gif"):
    gif = b"GIF89a%c\0\1\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\1\0\1\0\0\2\2D\1\0;" % width
    source = {"type": "base64", "media_type": media_type, "data": base64.b64encode(gif).decode()}
    return {"type": "image", "source": source}


def screenshots(now, before):
    """A regression whose one call returned the images `now`, and `before` in the reference."""
    run, _ = regression(Difference(kind="result", tool="search", step=1))
    transcript, reference = make_transcript("Taken."), make_transcript("Taken.")
    transcript.tool_steps[0].result.content += now
    reference.tool_steps[0].result.content += before
    return run, lambda trial: (transcript, {store.RECORDING: reference.model_dump_json().encode()})


def test_an_image_that_changed_is_shown_beside_the_references(show):
    with show(*screenshots([image(30)], [image(20)])) as page:
        expect(page.locator(".first img").first).to_have_js_property("naturalWidth", 30)
        expect(page.locator(".first img").last).to_have_js_property("naturalWidth", 20)
        expect(page.locator(".first mark")).to_have_count(2)
        expect(page.locator("script[id^=image-]")).to_have_count(2)


def test_an_image_past_the_allowance_or_that_is_no_bitmap_is_left_out_alone(show):
    odd = [image(9, "image/svg+xml"), image(9, "image/gif;base64,</script><img src=x>"), {"type": "image"}]
    with show(*screenshots([*odd, image(30), image(31)], []), allowance=Allowance(images=100)) as page:
        expect(page.locator("img")).to_have_js_property("naturalWidth", 30)
        expect(page.get_by_text("This page leaves an image out")).to_have_count(4)


def test_the_grid_is_filtered_and_walked_by_keyboard(show):
    with show(*regression()) as page:
        shown = page.locator("tr.task:visible th > code")
        expect(page.locator(".trial")).to_be_focused()
        expect(shown).to_have_text(["rename-symbol", "hard", "add-import"])
        for key in ("Escape", "ArrowDown", "ArrowRight", "Enter"):
            page.keyboard.press(key)
        expect(page.locator(".trial h3")).to_have_text("No server, trial 1")
        assert page.url.endswith("#trial=hard/baseline/1")
        page.keyboard.type("/ADD")
        expect(shown).to_have_text(["add-import"])
        expect(page.locator(".trial")).to_have_count(0)
        page.get_by_label("Filter tasks").clear()
        page.get_by_role("button", name="failed 2").click()
        expect(shown).to_have_text(["rename-symbol", "hard"])
        expect(page.get_by_role("status")).to_have_text("2 of 3 tasks")


def test_the_lift_is_drawn_to_scale_in_the_dark_too(show):
    with show(runs.regressed_run(), color_scheme="dark") as page:
        ends = [page.locator(".interval").get_attribute(end) for end in ("x1", "x2")]
        assert ends == ["39.9%", "85.5%"]
        expect(page.locator("body")).to_have_css("background-color", "rgb(17, 19, 23)")


def test_a_run_with_no_tasks_shows_why(show):
    with show(runs.dead_server_run()) as page:
        expect(page.locator("pre")).to_have_text("DEMO_KEY not set")


def test_text_stays_text(show):
    markup = "</script></title></pre>\"'><img src=x onerror=alert(1)><!--"
    text = f"{markup}\x1b[31m\x00\u202e{'w' * 120}"
    where = Location(path=text)
    score = Score(name=text, passed=False, detail=text, location=where)
    difference = Difference(kind="definition", tool=text, before=text, now=f"{text}!")
    task = runs.make_task(
        text, "F", reason=text, scorecard=[score], failing_tests=[text], difference=difference
    )
    tool = Tool(name=text, description=text, input_schema={text: text})
    run = runs.make_run(
        [task],
        [runs.make_change(text, "regressed", detail=text)],
        problems=[Problem(kind="server", title=text, detail=text, log=text)],
        notes=[text],
        findings=[
            runs.make_finding(rule=text, tool=text, message=text, fix=text, evidence=text, location=where)
        ],
        server=ServerInfo(name=text, tools=[tool]),
        metadata={"ref": text, "url": "javascript:alert(1)"},
    )
    transcript = make_transcript(text, prompt=text, tool=text, answer=text)
    files = {"patch.diff": text.encode(), store.RECORDING: transcript.model_dump_json().encode()}
    with show(run, lambda trial: (transcript, files), viewport={"width": 375, "height": 720}) as page:
        expect(page.locator(".trial")).to_contain_text(markup)
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        expect(page.locator(".step.server .body").first).to_contain_text(markup)
        assert markup in page.title()
        assert page.locator("img, [onerror], a[href^=javascript]").count() == 0
        assert not set(page.locator("main").text_content()) & set("\x1b\x00\u202e")
        assert fits_its_window(page)


@pytest.mark.parametrize("allowance", [Allowance(read=150_000), Allowance(packed=9_000)])
def test_past_its_allowance_the_page_keeps_the_regression_and_says_what_it_left_out(show, allowance):
    run, contents = regression()
    run.tasks += [runs.make_task(f"task-{number}") for number in range(60)]
    with show(run, contents, allowance=allowance) as page:
        expect(page.locator(".first mark")).to_have_text(["missing", "20"])
        expect(page.locator("#tasks > .aside")).to_contain_text("trials were left out")
        page.locator("[data-trial='task-59/baseline/1']").click()
        expect(page.locator(".trial")).to_contain_text("1 test fails.")
        expect(page.locator(".trial .aside")).to_contain_text("trials/task-59/baseline-1")
