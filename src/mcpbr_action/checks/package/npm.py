"""A package for npm's registry."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from shlex import join, quote

from mcpbr_action.checks.package.published import (
    ANOTHER_COMMAND,
    FOLDER,
    PACKED,
    Versions,
    in_the_container,
    with_on_path,
    writing,
)
from mcpbr_action.config.toolchain import node
from mcpbr_action.config.toolchain.files import Files
from mcpbr_action.config.workspaces import members, settings_in, text_in, upwards, workspace_of
from mcpbr_action.record.package import Release
from mcpbr_action.util.json_data import Json, as_object, mapping_at, text_at

_AT_RUN_TIME = ("dependencies", "optionalDependencies", "peerDependencies")
_COMMANDS = f"{FOLDER}/node_modules/.bin"
_REGISTRY = re.compile(r"^\s*(?:@[\w.-]+:)?registry\s*=.*$", re.MULTILINE)
_PACK = {
    "pnpm": "{program} pack --pack-destination {out}",
    "berry": "{program} pack --out {out}/package.tgz",
    "bun": "{program} pm pack --destination {out}",
}
# It looks where Node does, so it reads any manager's `node_modules` alike.
_LIST = """
const read = (folder) => JSON.parse(fs.readFileSync(path.join(folder, "package.json")));
const found = new Map(), waiting = [fs.realpathSync(process.argv[1])];
for (const folder of waiting) {
  const {dependencies, optionalDependencies, peerDependencies} = read(folder);
  const places = require("module").createRequire(path.join(folder, "x")).resolve.paths("x");
  for (const name of Object.keys({...dependencies, ...optionalDependencies, ...peerDependencies})) {
    const place = places.map((each) => path.join(each, name)).find((each) => fs.existsSync(each));
    if (place && !found.has(name)) {
      found.set(name, read(place).version);
      waiting.push(fs.realpathSync(place));
    }
  }
}
console.log(JSON.stringify(Object.fromEntries(found)));
"""


@dataclass(frozen=True)
class NpmPackage:
    """A `Published`."""

    files: Files
    folder: Path
    command: str
    at: int
    """Which word of the server's command line it takes the place of."""
    other_file: Path | None = None
    """The command's, if the server starts from another. That is a fault only if nothing makes it."""
    registry: str = "npm"
    installer: str = "npm"

    @cached_property
    def name(self) -> str:
        return text_at(_manifest(self.folder), "name")

    @property
    def obstacle(self) -> str:
        for folder in self._with_siblings:
            if _manifest(folder).get("private"):
                return f"it depends on `{text_at(_manifest(folder), 'name')}`, which is private"
            for name, wanted in _needs(folder).items():
                if str(wanted).startswith(("file:", "link:", "portal:", "patch:")):
                    return f"it takes `{name}` from the repository's own files"
        return ""

    @property
    def last_step(self) -> str:
        if "prepublishOnly" not in mapping_at(_manifest(self.folder), "scripts"):
            return ""
        program = node.manager_of(self._workspace).program
        return f"cd {in_the_container(self.files, self.folder)} && {program} run prepublishOnly"

    @property
    def packing(self) -> str:
        """Only a project's own manager turns `workspace:` and `catalog:` into versions."""
        manager = node.manager_of(self._workspace)
        pack = _PACK.get(manager.name, "npm pack --loglevel=warn --pack-destination {out}")
        steps = [
            f"mkdir {PACKED}/{number}; cd {in_the_container(self.files, folder)}; "
            + pack.format(program=manager.program, out=f"{PACKED}/{number}")
            + f"; mv {PACKED}/{number}/*.tgz {PACKED}/{number}/0.tgz"
            for number, folder in reversed(list(enumerate(self._with_siblings)))
        ]
        if self.other_file:
            give_up = f"[ ! -e {in_the_container(self.files, self.other_file)} ] || exit {ANOTHER_COMMAND}"
            steps = [give_up, *steps, give_up]
        return "\n".join(steps)

    def installing(self, held_back: Sequence[Release]) -> str:
        """The workspace's other packages are published with it, so the registry does not have them yet."""
        archives = {
            text_at(_manifest(folder), "name"): f"file:{PACKED}/{number}/0.tgz"
            for number, folder in enumerate(self._with_siblings)
        }
        own = {self.name: archives.pop(self.name)}
        older = {f"{each.name}@{each.fresh}": each.checkout for each in held_back}
        configs = (text_in(folder / ".npmrc") for folder in reversed(upwards(self.folder, self.files.top)))
        return "\n".join(
            [
                f"cd {FOLDER}; rm -rf node_modules",
                writing("package.json", json.dumps({"dependencies": own, "overrides": archives | older})),
                writing(".npmrc", "\n".join(_REGISTRY.findall("\n".join(configs)))),
                "npm install --no-package-lock --no-audit --no-fund --loglevel=error",
            ]
        )

    @property
    def listings(self) -> tuple[str, str]:
        program = join(["node", "-e", _LIST])
        installed = quote(f"{FOLDER}/node_modules/{self.name}")
        return f"{program} {in_the_container(self.files, self.folder)}", f"{program} {installed}"

    def versions(self, checkout: bytes, fresh: bytes) -> tuple[Versions, Versions]:
        return _versions(checkout), _versions(fresh)

    def argv(self, of_the_checkout: Sequence[str]) -> list[str]:
        """By its link, as users start it. Node's own flags need Node."""
        before = of_the_checkout[: self.at] if of_the_checkout[0] == "node" and self.at > 1 else []
        words = [*before, f"{_COMMANDS}/{self.command}", *of_the_checkout[self.at + 1 :]]
        return with_on_path(_COMMANDS, words)

    @cached_property
    def _workspace(self) -> Path:
        return workspace_of(self.folder, node.MANIFEST, self.files.top)

    @cached_property
    def _with_siblings(self) -> list[Path]:
        others = {text_at(_manifest(each), "name"): each for each in members(self._workspace, node.MANIFEST)}
        needed = [self.folder]
        for folder in needed:
            needed += [others[name] for name in _needs(folder) if others.get(name) not in (None, *needed)]
        return needed


def npm_package(files: Files, argv: Sequence[str]) -> NpmPackage | None:
    """The public package that has the server as a command."""
    entry = node.entry_of(files, argv) if argv[0] != "npx" else None
    folder = files.nearest(entry.parent if entry else files.root, node.MANIFEST)
    data = _manifest(folder) if folder else {}
    commands = _commands(data)
    if not (folder and commands and text_at(data, "name") and text_at(data, "version")) or data.get(
        "private"
    ):
        return None
    if argv[0] == "npx":
        at, word = next(((at, word) for at, word in enumerate(argv) if at and word[:1] != "-"), (0, ""))
        named = next(iter(commands)) if word == "." and len(commands) == 1 else word
        return NpmPackage(files, folder, named, at) if named in commands else None
    if entry is None or (argv[0] != "node" and files.inside(argv[0]) != entry):
        return None
    at = next(at for at, word in enumerate(argv) if files.inside(word) in (entry, entry.parent))
    if entry.name == node.MANIFEST:
        entry = folder / (text_at(data, "main") or "index.js")
    paths = {name: Path(os.path.normpath(folder / file)) for name, file in commands.items()}
    for name, path in paths.items():
        if entry in (path, path.with_suffix("")):
            return NpmPackage(files, folder, name, at)
    name, path = next(iter(paths.items()))
    is_built = not entry.suffix.endswith("ts") and path.is_relative_to(folder)
    return NpmPackage(files, folder, name, at, path) if len(paths) == 1 and is_built else None


def _manifest(folder: Path) -> Json:
    return settings_in(folder / node.MANIFEST)


def _commands(data: Json) -> dict[str, str]:
    holder = mapping_at(data, "publishConfig") if "bin" in mapping_at(data, "publishConfig") else data
    given = mapping_at(holder, "bin") or {text_at(data, "name"): text_at(holder, "bin")}
    return {name.rpartition("/")[2]: file for name in given if (file := text_at(given, name))}


def _needs(folder: Path) -> Json:
    data = _manifest(folder)
    return {name: wanted for key in _AT_RUN_TIME for name, wanted in mapping_at(data, key).items()}


def _versions(printed: bytes) -> Versions:
    with suppress(ValueError):
        return {name: str(version) for name, version in as_object(json.loads(printed)).items()}
    return {}
