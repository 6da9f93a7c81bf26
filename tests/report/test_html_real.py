"""The page that a real run on a real server writes."""

from playwright.sync_api import expect

from mcpbr_action.demo.scripted_model import ScriptedModel
from tests.support.browser import browser, visiting  # noqa: F401
from tests.support.project import command
from tests.tasks.scenarios.real_servers import breaking, copy_examples, edit_server, policy
from tests.tasks.scenarios.test_examples import PATIENT, TRUST


def test_breaking_a_tool_of_the_filesystem_server_opens_the_report_at_that_call(browser, tmp_path):  # noqa: F811
    root = copy_examples(tmp_path / "project")
    config = root / "filesystem.yaml"
    edit_server(config, lambda server: PATIENT | {"env": TRUST})
    with ScriptedModel(policy) as model:

        def run(*flags):
            variables = model.environ | {"HOME": str(tmp_path)}
            return command("run", "-c", config, "-M", "-t", "read-note", *flags, cwd=root, **variables)

        assert run("--output-dir=before", "--trials=3").returncode == 0
        edit_server(config, breaking("read_text_file"))
        assert run("--baseline-results=before", "--output-html=page.html").returncode == 1
    with visiting(browser, (root / "page.html").as_uri()) as page:
        expect(page.locator("h1")).to_have_text("1 task regressed")
        expect(page.locator(".first summary code")).to_have_text(["read_text_file"] * 2)
        expect(page.locator(".first .body")).to_contain_text(["Nothing here.", "14 May"])
        expect(page.locator(".first")).to_be_in_viewport()
        expect(page.locator(".scorecard")).to_contain_text("Scripted.")
