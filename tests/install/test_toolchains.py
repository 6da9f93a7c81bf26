"""What a server's build finds in the runner image."""

import json

import pytest

from mcpbr_action.sandbox.interface import Environment

pytestmark = pytest.mark.anyio

PNPM_9 = (
    "pnpm@9.15.9+sha512.68046141893c66fad01c079231128e9afb89ef87e2691d69e4d40eee228988295fd4682181bae55b"
    "58418c3a253bde65a505ec7c5f9403ece5cc3cd37dcf2531"
)
ADD_ON = {
    "package.json": '{"name": "answer", "version": "1.0.0"}',
    "binding.gyp": '{"targets": [{"target_name": "answer", "sources": ["answer.cc"]}]}',
    "answer.cc": """#include <node_api.h>
        NAPI_MODULE_INIT() { napi_value answer; napi_create_int32(env, 42, &answer); return answer; }""",
}
EXTENSION = {
    "setup.py": "from setuptools import *; setup(name='answer', ext_modules=[Extension('answer', ['a.c'])])",
    "a.c": """#include <Python.h>
        static PyModuleDef module = {PyModuleDef_HEAD_INIT, "answer", "42"};
        PyMODINIT_FUNC PyInit_answer(void) { return PyModule_Create(&module); }""",
}
POETRY = {
    "pyproject.toml": '[tool.poetry]\npackage-mode = false\ndependencies = {python = "^3.11", six = "1.16.0"}'
}


@pytest.fixture
def build(engine, slim_image, tmp_path):
    """Runs a build among some files. Returns its output, or that of `then`, run later with no network."""

    async def run(box, script, status):
        done = await box.run(script, timeout=500)
        assert done.exit_code == status, done.output
        return done.output.strip()

    async def build(script, files=None, then=None, network="host", status=0):
        for name, text in (files or {}).items():
            (tmp_path / name).write_text(text)
        async with engine.sandbox(Environment(slim_image, workdir="/project", network=network)) as box:
            await box.upload(tmp_path, "/project")
            output = await run(box, script, status)
            if not then:
                return output
            built = await box.snapshot()
        async with engine.sandbox(Environment(built, workdir="/project", network="none")) as sealed:
            return await run(sealed, then, 0)

    return build


async def test_node_is_the_runners_and_its_package_managers_need_no_download(build):
    script = "node --no-warnings -p 'require(\"node:sqlite\") && process.version'; npm -v; pnpm -v; yarn -v"
    output = await build(script, network="none")
    assert [version.partition(".")[0] for version in output.split()] == ["v24", "11", "10", "1"]


async def test_the_projects_package_manager_is_used_and_stays_for_the_sealed_server(build):
    files = {"package.json": json.dumps({"packageManager": PNPM_9})}
    assert await build("pnpm install", files, then="pnpm --version") == "9.15.9"


async def test_a_build_can_still_install_its_own_package_manager(build):
    assert await build("npm install --global --silent yarn@1.22.19 && yarn --version") == "1.22.19"


async def test_native_code_compiles_for_node_and_for_python(build):
    # At once, as package managers do. The second must wait for the compiler that the first installs.
    both = "npm install & uv pip install . && wait $!"
    load = """node -p 'require("./build/Release/answer")'; python -c 'import answer; print(answer.__doc__)'"""
    assert await build(both, ADD_ON | EXTENSION, then=load) == "42\n42"


async def test_with_no_network_the_compiler_says_what_it_needs(build):
    output = await build("make", network="none", status=127)
    assert "make is installed on first use, which needs root and a network" in output


async def test_poetry_installs_a_project_and_stays_for_the_sealed_server(build):
    script = "poetry run python -c 'import six; print(six.__version__)'"
    assert await build("poetry install", POETRY, then=script) == "1.16.0"
