"""`--apply` builds and starts the server, and keeps the patch only if it then lists the new text."""

import json
import shlex
import shutil
import subprocess
import sys

from tests.support.misleading import MISLEADING, fix_command, save_result
from tests.support.node_project import source, write

TEXT = 'Lists the "titles" of notes, as `a\\b` or ${c}.\n\nIt\'s """safe""" to call.'
NOTES = "Returns the title of every note in the notebook, newest first."
ON_THE_SDK = f'''\
from mcp.server import MCPServer

server = MCPServer("notes")


@server.tool()
def list_notes() -> str:
    """{NOTES}"""
    return "Shopping"


server.run()
'''


def apply(root):
    done = fix_command(root, "--saved=saved", "--apply")
    print(done.stdout, done.stderr)
    return done


def test_a_docstring_on_the_real_sdk(tmp_path):
    config = {"mcp_server": {"command": sys.executable, "args": ["server.py"]}}
    save_result(write(tmp_path, {"server.py": ON_THE_SDK, "mcpbr.yaml": config}), "list_notes", NOTES, TEXT)
    done = apply(tmp_path)
    assert (done.returncode, "Applied to server.py. The server lists the new text." in done.stdout) == (
        0,
        True,
    )
    assert '    """Lists the "titles"' in (tmp_path / "server.py").read_text()


def test_typescript_is_built_again_although_it_was_built_before(tmp_path, tsc):
    typed = "declare const require: any, process: any, console: any;\n" + source().replace(
        "(line) =>", "(line: string) =>"
    )
    typed = typed.replace("}[method]", "}[method as 'ping']")
    files = {
        "src/index.ts": typed,
        "package.json": {
            "name": "notes",
            "scripts": {"build": shlex.join([*tsc, "--outDir", "dist", "src/index.ts"])},
        },
        "mcpbr.yaml": {"mcp_server": {"command": "node", "args": ["dist/index.js"]}},
    }
    save_result(write(tmp_path, files), "list_notes", NOTES, TEXT)
    subprocess.run(["npm", "run", "build"], cwd=tmp_path, check=True)
    assert apply(tmp_path).returncode == 0
    asked = json.dumps({"id": 1, "method": "tools/list"})
    listed = subprocess.check_output(["node", "dist/index.js"], input=asked, text=True, cwd=tmp_path)
    assert json.loads(listed)["result"]["tools"][0]["description"] == TEXT


def test_the_file_is_restored_if_the_server_does_not_come_from_it(depot, tmp_path):
    depot.configure({"args": ["-S", shutil.copy(depot.server, tmp_path / "installed.py").as_posix()]})
    before = depot.server.read_bytes()
    save_result(depot.root, "stock_level", MISLEADING, TEXT)
    done = apply(depot.root)
    assert (done.returncode, depot.server.read_bytes()) == (1, before)
    assert "does not list the new description of `stock_level`" in done.stdout


def test_the_file_and_what_is_built_from_it_are_restored_if_the_build_fails(depot):
    depot.configure({"build": "cp server.py built.txt && ! grep -q titles server.py"})
    before = depot.server.read_bytes()
    save_result(depot.root, "stock_level", MISLEADING, TEXT)
    done = apply(depot.root)
    assert (done.returncode, "With the patch, the server cannot be used." in done.stdout) == (1, True)
    assert depot.server.read_bytes() == (depot.root / "built.txt").read_bytes() == before


def test_what_is_saved_during_the_build_is_not_overwritten(depot):
    depot.configure({"build": "if grep -q titles server.py; then echo '# mine' >> server.py; exit 1; fi"})
    save_result(depot.root, "stock_level", MISLEADING, TEXT)
    done = apply(depot.root)
    assert (done.returncode, depot.server.read_text().endswith("# mine\n")) == (1, True)
    assert "server.py changed while the patch was being checked" in done.stdout
    assert "as it was" not in done.stdout


def test_a_string_that_another_description_is_made_from_is_restored(depot):
    borrowed = 'find_supplier.__doc__ = f"Its supplier. See also: {stock_level.__doc__}"\nTOOLS = '
    depot.server.write_text(before := depot.server.read_text().replace("TOOLS = ", borrowed))
    save_result(depot.root, "stock_level", MISLEADING, TEXT)
    assert "would also change the description of `find_supplier`" in apply(depot.root).stdout
    assert depot.server.read_text() == before
