"""SWE-bench data sets that run with no image registry: six real instances, and a toy repository.

The images are laid out like the official ones.
"""

import difflib
import json
import shlex
from pathlib import Path

from tests.support.images import build, docker
from tests.support.machine import setting

# The instances need Python 3.11, which Debian last shipped in bookworm.
BASE_DOCKERFILE = r"""
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates git python3-pip-whl \
    && for list in /etc/apt/sources.list /etc/apt/sources.list.d/*.sources; do \
        [ ! -f $list ] || sed s/trixie/bookworm/g $list >/etc/apt/sources.list.d/old.${list##*.}; done \
    && apt-get update && apt-get install -y --no-install-recommends python3.11 \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/* \
    && python3.11 -m venv --without-pip /opt/miniconda3/envs/testbed \
    && /opt/miniconda3/envs/testbed/bin/python $(ls /usr/share/python-wheels/pip-*.whl)/pip install \
        --no-cache-dir pip==23.3.2 setuptools==68.2.2 wheel==0.41.3 \
    && git config --system user.name SWE-bench && git config --system user.email setup@example.invalid
COPY activate /opt/miniconda3/bin/activate
WORKDIR /testbed
"""
ACTIVATE = 'conda() { [ "$1" = activate ] && export PATH="/opt/miniconda3/envs/$2/bin:$PATH"; }\n'
ENTER = "source /opt/miniconda3/bin/activate\nconda activate testbed\ncd /testbed\n"
# Fixed dates give the same commit ids on every machine.
COMMIT = """commit() {
    git add -A
    GIT_AUTHOR_DATE="$1T00:00:00Z" GIT_COMMITTER_DATE="$1T00:00:00Z" \\
        git -c gc.auto=0 -c maintenance.auto=false commit -q --allow-empty -m "$2"
}
git init -q -b main
"""

TOY_FILES = {
    "calc.py": "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return a + 2\n",
    "README.md": "A calculator.\n",
    ".gitignore": "*.log\n",
    "bin/check": "#!/bin/sh\npython -c 'import calc; assert calc.add(2, 3) == 5' && echo 'test_add ok' "
    "|| { echo 'test_add F'; exit 1; }\n",
    "tests/test_calc.py": "import calc\n\n\ndef test_zero():\n    assert calc.add(1, 0) == 1\n",
    "pytest.ini": "[pytest]\npythonpath = .\n",
}
# As in old official images, the fix can be reached by a tag, a remote, the reflog and its hash.
TOY_SETUP = """
pip install --no-cache-dir pytest==7.4.4
cp -r /setup/tree/. . && chmod +x bin/check
commit 2020-01-01 'Add the calculator' && git tag v1
sed -i 's/a - b/a + b/' calc.py
commit 2021-01-01 'Fix addition' && git tag -a -m v2 v2
git remote add origin https://example.invalid/calc.git && git update-ref refs/remotes/origin/main HEAD
git reset -q --hard v1 && git gc -q
commit 2025-01-01 SWE-bench
"""


def build_runnable(data_dir, out_dir):
    """The six real instances as a version 5 file, each in an image made from its project's sdist."""
    lines = (Path(data_dir) / "swe-bench/runnable.jsonl").read_text(encoding="utf-8").splitlines()
    return write_rows(Path(out_dir) / "runnable.jsonl", [_runnable(json.loads(line)) for line in lines])


def toy_dataset(out_dir, **columns):
    """`toy_rows` as a file, with `columns` replaced in each row."""
    return write_rows(Path(out_dir) / "toy.jsonl", [row | columns for row in toy_rows(*_toy_image())])


def toy_rows(image="toy:unbuilt", base_commit="0" * 40):
    """toy__calc-1 fixes `add`. -2 fixes `double`, in a new test file. -3 is -1 with a runner of its own."""
    calc, tests = TOY_FILES["calc.py"], TOY_FILES["tests/test_calc.py"]
    test_add = "\n\ndef test_add():\n    assert calc.add(2, 3) == 5\n"
    test_double = "import calc\n\n\ndef test_double():\n    assert calc.double(5) == 10\n"
    add = {
        "repo": "toy/calc",
        "instance_id": "toy__calc-1",
        "problem_statement": "`calc.add(2, 3)` returns -1.",
        "patch": _diff("calc.py", calc, calc.replace("a - b", "a + b")),
        "test_patch": _diff("tests/test_calc.py", tests, tests + test_add),
        "FAIL_TO_PASS": ["tests/test_calc.py::test_add"],
        "PASS_TO_PASS": ["tests/test_calc.py::test_zero"],
        "log_parser": "parse_log_pytest",
        "eval_type": "pass_and_fail",
    }
    double = add | {
        "instance_id": "toy__calc-2",
        "problem_statement": "`calc.double(5)` returns 7.",
        "patch": _diff("calc.py", calc, calc.replace("a + 2", "a * 2")),
        "test_patch": _diff("test_double.py", None, test_double),
        "FAIL_TO_PASS": ["test_double.py::test_double"],
    }
    own_runner = add | {
        "instance_id": "toy__calc-3",
        "FAIL_TO_PASS": ["test_add"],
        "PASS_TO_PASS": [],
        "log_parser": "parse_log_sympy",
    }
    commands = [(add, "pytest -rA tests/test_calc.py"), (double, "pytest -rA"), (own_runner, "bin/check")]
    return [_in_image(row, image, base_commit, "true", command) for row, command in commands]


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")
    return path


def _toy_image():
    return _task_image("toy", TOY_SETUP, {f"tree/{name}": text for name, text in TOY_FILES.items()})


def _runnable(row):
    """The release that has the fix, with the fix and its tests taken out again."""
    setup = f"""
pip install --no-cache-dir {shlex.join(row["requirements"])}
pip download --no-cache-dir --no-deps --no-build-isolation --no-binary :all: -d /setup {row["sdist"]}
echo '{row["sdist_sha256"]}  /setup/{row["sdist_file"]}' | sha256sum -c
tar -xzf /setup/{row["sdist_file"]} --strip-components=1 --no-same-owner
git apply -R /setup/fix.diff /setup/tests.diff
printf '__pycache__/\\n.pytest_cache/\\n' >>.gitignore
{row["install_command"]}
commit 2020-01-01 'Release without the fix'
commit 2025-01-01 SWE-bench
git gc -q
"""
    files = {"fix.diff": row["patch"], "tests.diff": row["test_patch"]}
    image, base_commit = _task_image(row["instance_id"], setup, files)
    return _in_image(row, image, base_commit, row["install_command"], row["test_command"])


def _in_image(row, image, base_commit, install, test):
    """`row` with an image, and a script of the same steps as the official ones."""
    changed = [line[6:] for line in row["test_patch"].splitlines() if line.startswith("+++ b/")]
    restore = f"git checkout {base_commit} {shlex.join(changed)}"
    script = f"""#!/bin/bash
set -uxo pipefail
{ENTER}git status
git -c core.fileMode=false diff {base_commit}
{install}
{restore}
git apply -v - <<'END_OF_TESTS'
{row["test_patch"]}
END_OF_TESTS
: '>>>>> Start Test Output'
{test}
: '>>>>> End Test Output'
{restore}
"""
    return row | {"image": image, "base_commit": base_commit, "eval_script": script}


def _diff(path, old, new):
    header = f"diff --git a/{path} b/{path}\n" + ("new file mode 100644\n" if old is None else "")
    source = "/dev/null" if old is None else f"a/{path}"
    lines = difflib.unified_diff((old or "").splitlines(True), new.splitlines(True), source, f"b/{path}")
    return header + "".join(lines)


def _task_image(name, setup, files):
    """The image and its base commit."""
    parent = setting("MCPBR_TEST_BASE_IMAGE")
    base = build(
        "mcpbr-test-swebench:base", {"Dockerfile": f"FROM {parent}{BASE_DOCKERFILE}", "activate": ACTIVATE}
    )
    dockerfile = f"FROM {base}\nCOPY . /setup\nRUN bash -e /setup/setup.sh && rm -r /setup\n"
    image = build(
        f"mcpbr-test-swebench:{name}", files | {"Dockerfile": dockerfile, "setup.sh": ENTER + COMMIT + setup}
    )
    return image, docker("run", "--rm", "--network=none", image, "git", "rev-parse", "HEAD^").strip()
