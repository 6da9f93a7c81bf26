"""A stand-in for the official `postgres` image, and examples/postgres on it with a scripted agent."""

import shutil
from pathlib import Path

from mcpbr_action.demo.scripted_model import call, say
from tests.support import images
from tests.support.act import EXAMPLES
from tests.support.machine import setting
from tests.support.project import Example

_FILES = Path(__file__).with_name("postgres_image")
_STATEMENTS = {
    "Graz": "SELECT * FROM customers WHERE city = 'Graz'",
    "cancelled": "UPDATE orders SET status = 'cancelled' WHERE id = 2",
    "How many": "SELECT count(*) FROM orders WHERE status = 'open'",
}


def postgres_image():
    files = {path.name: path.read_text() for path in sorted(_FILES.iterdir())}
    base = f"ARG BASE={setting('MCPBR_TEST_BASE_IMAGE')}"
    files["Dockerfile"] = files["Dockerfile"].replace("ARG BASE", base)
    return images.build("mcpbr-test-postgres", files)


def copy_example(root):
    project, image = Example(shutil.copytree(EXAMPLES / "postgres", root)), postgres_image()
    for file in root.glob("*.yaml"):
        file.write_text(file.read_text().replace("postgres:17", image))
    # The build needs a network, and the test engine may have no bridge.
    project.configure({"network": "host", "startup_timeout_ms": 300_000})
    return project


def policy(request):
    """Its answer is the statement's result."""
    if request.results or not request.tool("execute_sql"):
        return say("".join(request.results) or "I cannot see the database.")
    statement = next(sql for words, sql in _STATEMENTS.items() if words in request.prompt)
    return call(request.tool("execute_sql"), {"sql": statement})
