"""The wheel and a git install, each in an environment of its own, away from the checkout."""

import http.server
import re
import shutil
import subprocess
import sys
import sysconfig
import threading
import uuid
from pathlib import Path

import pytest

from tests.support.machine import setting
from tests.support.project import minimal_environ
from tests.support.runs import regressed_run
from tests.support.saved_runs import save_run

ROOT = Path(__file__).parents[2]
PAGES = ("report.html", "summary.md", "junit.xml")
RECIPE = (
    "Dockerfile",
    "requirements/bootstrap.txt",
    "requirements/poetry.txt",
    "scripts/first-use/compiler",
    "scripts/first-use/poetry",
)
pytestmark = pytest.mark.xdist_group("install")


def run(*argv, cwd, **variables):
    environ = minimal_environ(cwd, **variables)
    return subprocess.run(list(map(str, argv)), cwd=cwd, env=environ, capture_output=True, text=True)


def succeed(*argv, cwd):
    done = run(*argv, cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as git would have it, so that a file which is ignored by mistake goes missing."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("src", "templates"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for file in (ROOT / "pyproject.toml", ROOT / "README.md", ROOT / ".gitignore", *ROOT.glob("LICENSE*")):
        shutil.copy(file, folder)
    for name in RECIPE:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    who = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for words in (["init"], ["add", "."], [*who, "commit", "-m", "All"]):
        succeed("git", *words, cwd=folder)
    return folder


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, repository, tmp_path_factory):
    home = tmp_path_factory.mktemp(request.param)
    succeed(sys.executable, "-m", "venv", "--without-pip", "env", cwd=home)
    # A path in such a file lends pip and the libraries, but not the development install of the checkout.
    (packages,) = home.glob("env/lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    python, source = home / "env/bin/python", f"git+{repository.as_uri()}"
    if request.param == "wheel":
        succeed(python, "-m", "hatchling", "build", "--target=wheel", f"--directory={home}", cwd=repository)
        (source,) = home.glob("*.whl")
    offline = ("--no-index", "--no-deps", "--no-build-isolation", "--no-compile", "--ignore-installed")
    succeed(python, "-m", "pip", "install", *offline, source, cwd=home)
    assert str(packages) in succeed(python, "-c", "import mcpbr_action; print(mcpbr_action)", cwd=home)
    return home / "env/bin/mcpbr-action"


def files_in(folder):
    return {
        path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"
    }


def test_it_holds_every_file_and_template(installed):
    (package,) = installed.parents[1].glob("lib/*/site-packages/mcpbr_action")
    templates = {"templates" / name for name in files_in(ROOT / "templates")}
    recipe = {Path("recipe", name) for name in RECIPE}
    assert files_in(package) == files_in(ROOT / "src/mcpbr_action") | templates | recipe


def test_it_writes_the_same_pages_as_the_checkout(installed, tmp_path):
    written = []
    for program in (installed, Path(sys.executable).with_name("mcpbr-action")):
        folder = save_run(tmp_path / str(len(written)), regressed_run())
        succeed(program, "report", folder, cwd=tmp_path)
        written.append([(folder / name).read_text() for name in PAGES])
    assert written[0] == written[1]
    assert "1 task regressed" in written[0][0]


@pytest.fixture
def use_base_images(installed):
    """Points the installed Dockerfile at images that are at hand, under a name that is new."""
    (file,) = installed.parents[1].glob("lib/*/site-packages/mcpbr_action/recipe/Dockerfile")

    def use(**images):
        text = re.sub(
            r"(?m)^ARG (\w+_IMAGE)=.*", lambda arg: f"ARG {arg[1]}={images[arg[1]]}", file.read_text()
        )
        file.write_text(f"{text}# {uuid.uuid4()}\n")

    yield use
    script = "from mcpbr_action.sandbox.runner_image import shipped_image; print(shipped_image())"
    name = succeed(installed.with_name("python"), "-c", script, cwd=installed.parent)
    run("docker", "rmi", "--no-prune", name.strip(), cwd=installed.parent)


def test_it_builds_its_own_runner_image_and_runs_the_demo(installed, use_base_images, base_image, tmp_path):
    use_base_images(BASE_IMAGE=base_image, NODE_IMAGE=setting("MCPBR_TEST_NODE_IMAGE"))
    done = run(installed, "demo", cwd=tmp_path, MCPBR_ACTION_IMAGE="")
    assert done.returncode == 0, done.stdout + done.stderr
    said = done.stdout + done.stderr
    assert (said.count("Building the runner image"), said.count("Pulling")) == (1, 0)
    assert "### ❌ 1 task regressed" in done.stdout.partition("gets this comment")[2]
    assert "1 task regressed" in (tmp_path / "mcpbr-demo/pull-request/report.html").read_text()


def test_a_runner_image_that_does_not_build_is_not_the_servers_fault(
    installed, use_base_images, base_image, tmp_path
):
    use_base_images(BASE_IMAGE="scratch", NODE_IMAGE=base_image)  # It has no shell.
    (tmp_path / "mcpbr.yaml").write_text("mcp_server: {command: cat, network: none}\nbenchmark: none\n")
    done = run(installed, "run", cwd=tmp_path, MCPBR_ACTION_IMAGE="")
    assert done.returncode == 3, done.stdout + done.stderr
    assert "The runner image could not be built" in done.stdout + done.stderr


class Refusing(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(404)

    do_HEAD = do_GET


def test_the_demo_says_what_to_do_when_the_runner_image_cannot_be_pulled(installed, tmp_path):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as registry:
        threading.Thread(target=registry.serve_forever, args=[0.05]).start()
        image = f"127.0.0.1:{registry.server_port}/mcpbr-action:1"
        done = run(installed, "demo", cwd=tmp_path, MCPBR_ACTION_IMAGE=image)
        registry.shutdown()
    assert done.returncode == 3, done.stderr
    assert f"{image} is not on the engine and cannot be pulled; run `docker build" in done.stderr
    assert not (tmp_path / "mcpbr-demo").exists()
