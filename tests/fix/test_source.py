"""Patches are judged by the languages' own compilers: the program must build, and print the new text."""

import inspect
import json
import subprocess
import sys

import pytest

from mcpbr_action.fix.source.patch import NoPatch, Source, unified_diff
from mcpbr_action.fix.wording import Edit, Place

TEXTS = [
    'It\'s "quoted", with \'\'\' and """ and `ticks`',
    'Two lines, ending in a quote:\n\n  "indented"',
    "A \\ and \\n and \\N{X}, ${code}, {braces}, %s, */ and // and # 🙂 é\tend\\",
    "\"; raise SystemExit(1) #\u2028\x00 `); process.exit(1); //' " + "and many more words " * 12 + "'",
]
PYTHON = {
    "plain": "X = 'Reads the note.'",
    "after wide characters": "é = '🙂🙂'; X = \"Reads the note.\"",
    "raw": 'X = r"Reads the note."',
    "without fields": 'X = f"Reads the note."',
    "side by side": 'X = (\n    "Reads "  # why\n    "the note."\n)',
    "added": 'X = "Reads " + \\\n    "the note."',
    "continued": 'X = "Reads " \\\n    "the note."',
    "triple": "X = '''Reads\nthe note.'''",
    "docstring": 'def tool():\n    """Reads the note."""\nX = tool.__doc__',
    "docstring 2": 'class A:\n\tasync def f():\n\t\tr"""\n\t\tReads the\n\t\tnote.\n\t\t"""\nX = A.f.__doc__',
}
TYPESCRIPT = {
    "plain": "const X: string = 'Reads the note.';",
    "escaped": 'const X = "Reads\\x20the\\u{20}\\\nnote\\u002e";',
    "template": "const X = `Reads\n  the note.`;",
    "added": "const X =\n  \"Reads \" +\n  'the note.';",
    "joined": 'const X = [\n  "Reads",\n  "the " + "note.",\n].join("\\n");',
    "among traps": (
        '// "Reads the note."\n/* it\'s `Reads the note.` */ const r = /["\'`/]/g, d = 4 / 2;\n'
        "const t = `${{ a: `}${d}` }.a} 'Reads the note.'`, X = \"Reads the note.\", e = d / 2;"
    ),
}


def patched(folder, name, source, *edits, listed=None):
    """Through the printed patch, as a user would apply it."""
    folder.mkdir(exist_ok=True)
    (folder / name).write_bytes(source.encode())
    changes = Source(folder, {edit.place: edit.before for edit in edits} | (listed or {})).changes(edits)
    subprocess.run(["git", "apply"], input=unified_diff(changes).encode(), cwd=folder, check=True)
    assert (folder / name).read_bytes().decode() == changes[0].after
    return changes[0].after


def edit(after, before="Reads the note.", parameter=""):
    return Edit(tool="read", parameter=parameter, before=before, after=after)


@pytest.mark.parametrize("style", PYTHON)
def test_python_still_compiles_and_has_the_text(tmp_path, style):
    for text in TEXTS:
        source, names = patched(tmp_path, "server.py", PYTHON[style], edit(text)), {}
        exec(compile(source, "server.py", "exec"), names)
        if "docstring" in style:
            assert inspect.cleandoc(names["X"]).split() == text.split()
            assert len(names["X"].strip().split("\n")) == len(text.split("\n"))
        else:
            assert names["X"] == text


def test_typescript_still_builds_and_has_the_text(tmp_path, tsc):
    cases = [(source, text) for source in TYPESCRIPT.values() for text in TEXTS]
    for number, (source, text) in enumerate(cases):
        patched(tmp_path / str(number), "index.ts", f"{source}\nexport default X;\n", edit(text))
    files = [f"{number}/index.ts" for number in range(len(cases))]
    subprocess.run([*tsc, "--outDir", "out", *files], cwd=tmp_path, check=True)
    texts = ", ".join(f'require("./out/{number}").default' for number in range(len(cases)))
    script = f"console.log(JSON.stringify([{texts}]))"
    printed = subprocess.check_output(["node", "-e", script], cwd=tmp_path)
    assert json.loads(printed) == [text for _, text in cases]


def test_a_files_line_ends_and_byte_order_mark_stay(tmp_path):
    source = '\ufeffdef tool():\r\n    """Reads the note."""\r\n\r\nprint(tool.__doc__.split())\r\n'
    after = patched(tmp_path, "server.py", source, edit("One.\nTwo."))
    assert after == source.replace("Reads the note.", "One.\r\n    Two.\r\n    ")
    assert subprocess.check_output([sys.executable, "server.py"], cwd=tmp_path) == b"['One.', 'Two.']\n"


def test_the_parts_of_a_docstring_are_edited_in_place(tmp_path):
    arguments = "    Args:\n        name (str): Its\n            title.\n"
    source = f'def read(name):\n    """Reads the note.\n\n{arguments}    """\n'
    edits = edit("Opens a note."), edit("The exact\ntitle.", "Its title.", "name")
    expected = source.replace("Reads the note.", "Opens a note.").replace("Its", "The exact")
    assert patched(tmp_path, "server.py", source, *edits) == expected


@pytest.mark.parametrize(
    ("source", "listed", "words"),
    [
        ('A = "Reads the note."\nB = "Reads the note."', {}, "written 2 times: server.py:1, server.py:2"),
        ('A = "Reads the note."', {Place("open"): "Reads the note."}, "shared with `open`"),
        ('A = f"Reads the {kind}."  # Reads the note.', {}, "not one string"),
        ('A = "Reads the note. Or not."', {}, "not one string"),
        ('A = "Reads the note." )', {}, "not one string"),
    ],
)
def test_a_text_that_is_not_there_exactly_once_is_left_alone(tmp_path, source, listed, words):
    with pytest.raises(NoPatch, match=words):
        patched(tmp_path, "server.py", source, edit("New."), listed=listed)


def test_tests_dependencies_and_compiled_files_are_no_second_place(tmp_path):
    for name in ("tests/a.ts", "node_modules/b/index.ts", "dist/index.js", "lib/index.js", "index.test.ts"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text('"Reads the note."')
    assert patched(tmp_path, "index.ts", '"Reads the note."', edit("New.")) == '"New."'
