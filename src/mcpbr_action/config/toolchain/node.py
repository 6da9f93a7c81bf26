"""Projects of npm, pnpm, yarn and bun."""

import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from mcpbr_action.config.toolchain.files import Files, OwnServer, has
from mcpbr_action.config.workspaces import members, settings_in, text_in, upwards, workspace_of
from mcpbr_action.util.json_data import Json, mapping_at, text_at

MANIFEST: Final = "package.json"
LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}

_DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies")
_SCRIPT = re.compile(r"[\w@./ -]+\.[cm]?[jt]sx?")
_STARTED = re.compile(r"(?:^| )(?:node|tsx|ts-node)(?: --\S+)* ([\w./][\w./-]*)$")
_SDK = re.compile(
    r"@modelcontextprotocol/(sdk|server)|fastmcp|mcp-framework|xmcp|tmcp|mcp-lite|@rekog/mcp-nest"
)
_PRELOADING = ("-r", "--require", "--import", "--loader", "--experimental-loader")
# Later versions refuse these formats.
_PNPM_OF_A_LOCK = {"5": "7", "6": "8"}
# node-gyp's output is made for one version of Node, so the question is put to the one that will load it.
_LOAD_ADD_ONS = "for (const file of process.argv.slice(1)) process.dlopen({exports: {}}, path.resolve(file))"


@dataclass(frozen=True)
class _Manager:
    name: str
    program: str
    install: str


def settings(files: Files, argv: Sequence[str]) -> Json:
    entry = entry_of(files, argv)
    package = files.nearest(entry.parent if entry else files.root, MANIFEST)
    if package is None or not (entry or _runs_a_script(package, argv)):
        return {}
    workspace = workspace_of(package, MANIFEST, files.top)
    manager = manager_of(workspace)
    installing = _needs_installing(files, package, workspace)
    # Node also finds `dist/index` and `dist`.
    missing = entry and not has(entry.parent, entry.name, f"{entry.name}.js")
    from_source = entry and entry.suffix.endswith(("ts", "tsx")) and package == workspace
    building = missing or ((installing or files.state != "as it is") and not from_source)
    builds = _builds(manager, package, workspace) if building else []
    # With no `build`, it is the install's `prepare` that makes the file.
    if installing or (missing and files.state == "base" and not builds):
        steps = [manager.install, *builds]
    elif builds and files.state == "base":
        # The packages that it was lent may lack the compiler.
        steps = [*_mending(files, manager, workspace), _or_else(builds, [manager.install, *builds])]
    else:
        steps = [*_mending(files, manager, workspace), *builds]
    if not steps and files.in_container and argv[0] in ("pnpm", "yarn"):
        # Corepack fetches the project's version at its first call, and the seal has no network.
        steps = [f"{argv[0]} --version"]
    start: Json = {}
    # Plain `node` does not find the packages of Yarn's Plug'n'Play.
    if installing and argv[0] == "node" and _is_plug_and_play(manager, workspace):
        if files.state == "clean":
            program, *words = shlex.split(manager.program)
            start = {"command": program, "args": [*words, *argv]}
        elif files.in_container or files.state == "base":
            steps.insert(0, "export YARN_NODE_LINKER=node-modules")
    return {"build": files.script(workspace, steps), **start} if steps else {}


def servers(files: Files) -> Iterator[OwnServer]:
    packages = [files.root, *members(files.root, MANIFEST)]
    found = [(folder, data) for folder in packages if (data := settings_in(folder / MANIFEST))]
    using = [(folder, data) for folder, data in found if any(map(_SDK.fullmatch, _dependencies(data)))]
    # Beside a program, a package with only a `main` is its library.
    programs = [each for each in using if "bin" in each[1] or "start" in mapping_at(each[1], "scripts")]
    for folder, data in sorted(programs or using, key=lambda each: _unlikelihood(files, *each)):
        if file := _start(data):
            argv = [*(["npx", "tsx"] if file.endswith("ts") else ["node"]), files.named(folder / file)]
            names = [text_at(data, "name"), *mapping_at(data, "bin"), file.removeprefix("./")]
            yield OwnServer(argv, folder, names)


def _unlikelihood(files: Files, folder: Path, data: Json) -> tuple[bool, ...]:
    name = text_at(data, "name").rpartition("/")[2]
    return "mcpName" not in data, "bin" not in data, folder != files.root, not re.search("mcp|server", name)


def _start(data: Json) -> str:
    programs = mapping_at(data, "bin")
    own = text_at(data, "name").rpartition("/")[2]
    best = min(programs, key=lambda name: (name != own, "mcp" not in name), default="")
    started = _STARTED.search(text_at(mapping_at(data, "scripts"), "start"))
    plain = started[1] if started else ""
    return text_at(data, "bin") or text_at(programs, best) or plain or text_at(data, "main")


def entry_of(files: Files, argv: Sequence[str]) -> Path | None:
    """The project's file that the command runs, if it says."""
    program, *words = argv
    name = Path(program).name
    if _SCRIPT.fullmatch(program) and "/" in program:
        return files.inside(program)
    if name in ("npx", "pnpm", "yarn", "npm"):
        runner = next((at for at, word in enumerate(words) if word in ("node", "tsx", "ts-node")), None)
        return None if runner is None else entry_of(files, words[runner:])
    if name not in ("node", "tsx", "ts-node") or {"-e", "--eval"} & set(words[:1]):
        return None
    plain = (
        word
        for before, word in zip(["", *words], words, strict=False)
        if before not in _PRELOADING and not word.startswith("-") and word != "watch"
    )
    word = next(plain, "")
    path = files.inside(word) if word else None
    if path and "node_modules" in path.relative_to(files.top).parts:
        return None
    return path / MANIFEST if path and has(path, MANIFEST) else path


def _runs_a_script(package: Path, argv: Sequence[str]) -> bool:
    """As in `npm start`, `npx .` and `node_modules/.bin/vite-node`."""
    data = settings_in(package / MANIFEST)
    words = [word for word in argv[1:] if not word.startswith("-")]
    if argv[0] == "npx":
        return words[:1] == ["."] or bool(
            words and words[0] in [*mapping_at(data, "bin"), *_dependencies(data)]
        )
    if argv[0] in ("npm", "pnpm", "yarn"):
        return "start" in words[:1] or any(word in mapping_at(data, "scripts") for word in words[:3])
    return any(word.removeprefix("./").startswith("node_modules/") for word in argv[:2])


def _needs_installing(files: Files, package: Path, workspace: Path) -> bool:
    if package == workspace and not (
        _dependencies(settings_in(package / MANIFEST)) or members(package, MANIFEST)
    ):
        return False
    if files.state == "clean" or (files.in_container and sys.platform != "linux"):
        return True
    reach = files.top if files.in_container else Path(files.top.anchor)
    installed = ["node_modules"] if files.in_container else ["node_modules", ".pnp.cjs"]
    # Yarn's Plug'n'Play has its packages in a cache of the user's, and leaves only tools' caches here.
    if files.in_container and has(workspace, ".pnp.cjs"):
        return True
    return not any(has(folder, *installed) for folder in upwards(package, reach))


def _mending(files: Files, manager: _Manager, workspace: Path) -> list[str]:
    """Installs afresh if an add-on that was built outside the container does not load in it."""
    folders = ("*", "@*/*", ".pnpm/*/node_modules/*", ".pnpm/*/node_modules/@*/*")
    patterns = [f"node_modules/{folder}/build/Release/*.node" for folder in folders]
    found = [path for pattern in patterns for path in workspace.glob(pattern)] if files.in_container else []
    if not found:
        return []
    load = ["node", "-e", _LOAD_ADD_ONS, *sorted(str(path.relative_to(workspace)) for path in found)]
    return [_or_else([f"{shlex.join(load)} 2>/dev/null"], ["rm -rf node_modules", manager.install])]


def _or_else(steps: list[str], others: list[str]) -> str:
    return f"( ({' && '.join(steps)}) || ({' && '.join(others)}) )"


def manager_of(workspace: Path) -> _Manager:
    """Corepack runs the version of pnpm or yarn that `packageManager` names."""
    data = settings_in(workspace / MANIFEST)
    pinned, _, version = text_at(data, "packageManager").partition("+")[0].partition("@")
    wished = pinned or text_at(mapping_at(mapping_at(data, "devEngines"), "packageManager"), "name")
    locks = [manager for lock, manager in LOCK_FILES.items() if has(workspace, lock)]
    unlocked = "pnpm" if has(workspace, "pnpm-workspace.yaml") else "npm"
    name = wished if wished in LOCK_FILES.values() else next(iter(locks), unlocked)
    locked = name in locks
    if name == "npm":
        program = "corepack npm" if pinned == "npm" else "npm"
        return _Manager(name, "npm", f"{program} ci" if locked else f"{program} install --no-package-lock")
    program, frozen = name, "--frozen-lockfile"
    if name == "bun":
        program = "npx -y bun"
    elif name == "pnpm" and not pinned:
        found = re.match(r"""lockfileVersion: ['"]?(\d+)""", text_in(workspace / "pnpm-lock.yaml"))
        if older := found and _PNPM_OF_A_LOCK.get(found[1]):
            program = f"npx -y pnpm@{older}"
    elif name == "yarn" and _is_berry(workspace, version):
        name, frozen = "berry", "--immutable"
        if not (pinned or "yarnPath" in settings_in(workspace / ".yarnrc.yml")):
            program = "npx -y -p @yarnpkg/cli-dist@4 yarn"
    flags = [frozen] * locked + ["--ignore-workspace"] * (name == "pnpm" and _is_left_out(workspace))
    return _Manager(name, program, " ".join([program, "install", *flags]))


def _is_left_out(package: Path) -> bool:
    """pnpm would install the workspace above it instead."""
    file = "pnpm-workspace.yaml"
    return not has(package, file) and any(has(folder, file) for folder in package.parents)


def _is_berry(workspace: Path, version: str) -> bool:
    return not version.startswith("1.") if version else "\n__metadata:" in text_in(workspace / "yarn.lock")


def _is_plug_and_play(manager: _Manager, workspace: Path) -> bool:
    return (
        manager.name == "berry" and settings_in(workspace / ".yarnrc.yml").get("nodeLinker", "pnp") == "pnp"
    )


def _builds(manager: _Manager, package: Path, workspace: Path) -> list[str]:
    """The package's `build` after those of the members that it needs, or else the workspace's own."""
    needed = _with_what_it_needs(package, members(workspace, MANIFEST))
    building = [folder for folder in needed if _has_a_build(folder)]
    if (package == workspace or not _has_a_build(package)) and _has_a_build(workspace):
        return [f"{manager.program} run build"]
    if manager.name == "pnpm" and building and (name := text_at(settings_in(package / MANIFEST), "name")):
        return [f"{manager.program} --filter {shlex.quote(f'{name}...')} run build"]
    places = [shlex.quote(folder.relative_to(workspace).as_posix()) for folder in building]
    if manager.name == "npm":
        return [f"npm run build --workspace {place}" for place in places]
    return [f"(cd {place} && {manager.program} run build)" for place in places]


def _with_what_it_needs(package: Path, others: list[Path]) -> list[Path]:
    by_name = {text_at(settings_in(folder / MANIFEST), "name"): folder for folder in others}
    order: list[Path] = []
    seen, waiting = {package}, [package]
    while waiting:
        names = _dependencies(settings_in(waiting[-1] / MANIFEST))
        if unseen := [by_name[name] for name in names if name in by_name and by_name[name] not in seen]:
            seen.add(unseen[0])
            waiting.append(unseen[0])
        else:
            order.append(waiting.pop())
    return order


def _has_a_build(folder: Path) -> bool:
    return "build" in mapping_at(settings_in(folder / MANIFEST), "scripts")


def _dependencies(data: Json) -> list[str]:
    return [name for key in _DEPENDENCIES for name in mapping_at(data, key)]
