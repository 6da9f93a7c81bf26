"""Projects in Go and Rust, which need an image with their compiler."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from mcpbr_action.config.toolchain.files import Files, OwnServer, has
from mcpbr_action.config.workspaces import folders_with, members, settings_in, text_in, workspace_of
from mcpbr_action.util.json_data import Json, mapping_at, objects_at, text_at

# The newest of each builds what the older ones did, so a pull request may raise its version.
_GO_IMAGE, _RUST_IMAGE = "golang:1", "rust:1"
_GO_PROGRAM = "/usr/local/bin/mcp-server"
_GO_SDK = re.compile(r"modelcontextprotocol/go-sdk|/mcp-go\b|/mcp-golang\b|/go-mcp\b")
_RUST_SDK = re.compile(r"rmcp|(rust-)?mcp[-_].*")
_CARGOS_OUTPUT = re.compile(r"(?:\.\.?/)*target/(debug|release)/([\w-]+)")


def settings(files: Files, argv: Sequence[str]) -> Json:
    found = (_go(files, argv) or _rust(files, argv)) if files.in_container else {}
    # A program that an earlier step built is in the copy already.
    return {} if files.state == "as it is" and has(files.root, argv[0]) and "/" in argv[0] else found


def servers(files: Files) -> Iterator[OwnServer]:
    if _GO_SDK.search(text_in(files.root / "go.mod")):
        for package in _go_programs(files):
            yield OwnServer(["go", "run", package], files.root, [(files.root / package).name])
    for folder in (files.root, *members(files.root, "Cargo.toml")):
        data = settings_in(folder / "Cargo.toml")
        named = [text_at(each, "name") for each in objects_at(data, "bin")]
        names = named or [text_at(mapping_at(data, "package"), "name")] * has(folder, "src/main.rs")
        if names and any(map(_RUST_SDK.fullmatch, mapping_at(data, "dependencies"))):
            best = min(names, key=lambda name: "mcp" not in name)
            yield OwnServer(["cargo", "run", "--bin", best, "--"], folder, [best])


def _go(files: Files, argv: Sequence[str]) -> Json:
    if not files.nearest(files.root, "go.mod"):
        return {}
    if tuple(argv[:2]) == ("go", "run") and argv[2:] and not argv[2].startswith("-"):
        program, package, words = _GO_PROGRAM, argv[2], argv[3:]
    elif _is_a_built_program(files, argv[0]) and (packages := _go_programs(files)):
        package = min(packages, key=lambda each: Path(each).name != Path(argv[0]).name)
        program, words = argv[0], argv[1:]
    else:
        return {}
    verb = ["install"] if "@" in package else ["build", "-o", program]
    start = {} if "@" in package else _start(files, program, words)
    return {"image": _GO_IMAGE, "build": shlex.join(["go", *verb, package]), **start}


def _start(files: Files, program: str, words: Sequence[str]) -> Json:
    """`go run` and `cargo run` work too, but would be timed as the server's start."""
    return {"command": program, "args": list(words)} if files.state == "clean" else {}


def _is_a_built_program(files: Files, word: str) -> bool:
    path = files.inside(word) if "/" in word else None
    return path is not None and not path.suffix and not text_in(path).startswith("#!")


def _go_programs(files: Files) -> list[str]:
    def unlikelihood(folder: Path) -> tuple[bool, ...]:
        usual = folder == files.root or folder.parent.name == "cmd"
        return (
            not usual,
            folder.name != files.root.name,
            "server" not in folder.name,
            "mcp" not in folder.name,
        )

    found = sorted(folders_with("main.go", files.root), key=unlikelihood)
    usual = [folder for folder in found if not unlikelihood(folder)[0]]
    return ["." if folder == files.root else f"./{files.named(folder)}" for folder in usual or found]


def _rust(files: Files, argv: Sequence[str]) -> Json:
    if (package := files.nearest(files.root, "Cargo.toml")) is None:
        return {}
    workspace = workspace_of(package, "Cargo.toml", files.top)
    if built := _CARGOS_OUTPUT.fullmatch(argv[0]):
        flags, words = [*(["--release"] if built[1] == "release" else []), "--bin", built[2]], argv[1:]
    elif tuple(argv[:2]) == ("cargo", "run"):
        end = argv.index("--") if "--" in argv else len(argv)
        flags, words = list(argv[2:end]), argv[end + 1 :]
    else:
        return {}
    given = dict(pairwise(flags))
    data = settings_in(package / "Cargo.toml")
    own = [text_at(each, "name") for each in (*objects_at(data, "bin"), mapping_at(data, "package"))]
    name = given.get("--bin") or given.get("-p") or given.get("--package") or own[0]
    program = workspace / "target" / ("release" if {"--release", "-r"} & set(flags) else "debug") / name
    build = shlex.join(["cargo", "build", *flags])
    return {"image": _RUST_IMAGE, "build": build, **_start(files, files.named(program), words)}
