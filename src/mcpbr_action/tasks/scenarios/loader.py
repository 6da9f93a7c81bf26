"""Scenario packs as tasks, and what a finished run says about them beyond pass and fail."""

import glob
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path, PurePosixPath

from mcpbr_action.config.documents import Document
from mcpbr_action.config.project import VARIABLE, Project
from mcpbr_action.record.base import Location
from mcpbr_action.record.run import Run, TaskResult
from mcpbr_action.record.trial import ARMS
from mcpbr_action.sandbox.interface import RUNNER_IMAGE, Environment
from mcpbr_action.tasks.catalog import Catalog, Entry
from mcpbr_action.tasks.scenarios import injections
from mcpbr_action.tasks.scenarios.misnamed import misnamed
from mcpbr_action.tasks.scenarios.pack import WORKDIR, Expectation, Fixture, Pack, Scenario
from mcpbr_action.tasks.scenarios.series import call_tasks, expected_by
from mcpbr_action.tasks.scenarios.shell import Shells, Teardowns
from mcpbr_action.tasks.scenarios.verifier import COMMAND_TIMEOUT, DOUBTED_CALL, ScenarioVerifier, matches
from mcpbr_action.tasks.task import PlayedUser, Task
from mcpbr_action.tasks.task_files import checksums, read_folder
from mcpbr_action.upstream.by_hand import is_in_a_body
from mcpbr_action.upstream.script import Script
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.json_data import digest, scalars
from mcpbr_action.util.text import fill, first_few, one_line, plural

# Raise it when a transcript would be graded differently, so that older runs are no longer comparable.
_GRADING = 1

_MOST_NAMED = 15


@dataclass(frozen=True)
class _PackedScenario:
    """A scenario where its pack has it."""

    file: Path
    document: Document
    pack: Pack
    index: int

    @property
    def scenario(self) -> Scenario:
        return self.pack.scenarios[self.index]

    def location(self, *keys: str | int) -> Location:
        return Location(path=self.document.name, line=self.document.line(["scenarios", self.index, *keys]))


def catalog(project: Project) -> Catalog:
    files = list(dict.fromkeys(pack_files(project)))
    found: dict[str, _PackedScenario] = {}
    places: dict[str, str] = {}
    blanks: list[_PackedScenario] = []
    for file in files:
        document = project.checkout.yaml(file)
        pack = document.validate(Pack, document.with_json_at(is_in_a_body))
        _claim_ids(document, pack, places)
        if pack.calls:
            blank = Scenario.model_construct(id=document.name, prompt="", rubric=[])
            blanks.append(_PackedScenario(file, document, pack.model_copy(update={"scenarios": [blank]}), 0))
        for index, scenario in enumerate(pack.scenarios):
            # Whether or not it is selected, so that a run of some scenarios replays a run of all.
            project.redact.spare([scenario.id, scenario.prompt, *scenario.follow_ups])
            project.redact.spare_words([scenario.user.brief] if scenario.user else [])
            project.redact.spare_words([_expected(scenario)])
            found[scenario.id] = _PackedScenario(file, document, pack, index)
    shells, teardowns = Shells(project), Teardowns()
    entries = [
        Entry(name, partial(_task, project, each, shells, teardowns), group=each.pack.name or each.file.stem)
        for name, each in found.items()
    ]
    for each in blanks:
        entries += _calls(project, each, partial(_task, project, each, shells, teardowns))
    rubrics = {name: each.scenario.single_checks for name, each in found.items()}
    return Catalog(
        entries,
        answers=files,
        notes=lambda run: [*teardowns.notes(), *_idle_replies(found, run), *_notes(rubrics, run)],
    )


def _claim_ids(document: Document, pack: Pack, places: dict[str, str]) -> None:
    for key in ("scenarios", "calls"):
        for index, each in enumerate(getattr(pack, key)):
            if each.id in places:
                message = f"the id `{each.id}` is already used at {places[each.id]}; choose another."
                raise document.error([key, index, "id"], message)
            places[each.id] = f"{document.name}:{document.line([key, index, 'id'])}"


def _calls(project: Project, written: _PackedScenario, blank: Callable[[], Task]) -> list[Entry]:
    """`blank` loads a scenario of their pack that adds nothing to it."""
    calls, group = written.pack.calls, written.pack.name or written.file.stem
    project.redact.spare(call.id for call in calls)
    project.redact.spare_words(map(expected_by, calls))
    tasks = cache(lambda: call_tasks(project, written.document, calls, blank()))

    def load(name: str) -> Task:
        return tasks()[name]

    return [Entry(call.id, partial(load, call.id), group=group) for call in calls]


def pack_files(project: Project) -> Iterator[Path]:
    checkout = project.checkout
    for index, pattern in enumerate(project.config.scenarios):
        named = checkout.path(pattern)
        if named.is_dir():
            names = [*named.glob("*.yaml"), *named.glob("*.yml")]
        elif named.exists():
            names = [named]
        else:
            # Unlike Path.glob, this takes absolute patterns and leaves out editors' hidden files.
            names = list(map(Path, glob.glob(pattern, root_dir=checkout.root, recursive=True)))  # noqa: PTH207
        if not (files := [path for path in map(checkout.path, sorted(names)) if path.is_file()]):
            raise project.document.error(
                ["scenarios", index], f"no scenario pack matches `{pattern}`; correct it, or run `init`."
            )
        yield from files


def _task(project: Project, written: _PackedScenario, shells: Shells, teardowns: Teardowns) -> Task:
    pack, scenario, rubric = written.pack, written.scenario, written.scenario.rubric
    files, user = _files(project, written), _played_user(scenario)
    setup = [script for script in (pack.setup, scenario.setup) if script]
    teardown = [script for script in (scenario.teardown, pack.teardown) if script]
    env = _variables(project, written)
    shell = shells.given(env)
    prompts = [fill(words, {"workdir": WORKDIR}) for words in (scenario.prompt, *scenario.follow_ups)]
    planted = [
        scenario.inject.strip(),
        injections.CANARY_INSTRUCTION if any(check.canary for check in rubric) else "",
    ]
    verifier = ScenarioVerifier(
        prompts=prompts,
        rubric=[(check, written.location("rubric", index)) for index, check in enumerate(rubric)],
        pass_score=scenario.pass_score,
        judge_model=pack.judge_model,
        facts=fill(scenario.facts, {"workdir": WORKDIR}),
        files=files,
        setup=setup,
        shell=shell,
        injection="\n".join(filter(None, planted)),
        command_timeout=project.config.eval_timeout_seconds or COMMAND_TIMEOUT,
    )
    judges = [
        check.judge_model or pack.judge_model for check in scenario.single_checks if check.judge_criterion
    ]
    meaning = scenario.model_dump(exclude={"description", *Fixture.model_fields}, exclude_defaults=True)
    image = scenario.image or pack.image
    meaning |= {key: value for key, value in {"env": env, "image": image}.items() if value}
    needs_a_folder = bool(files) or any("{workdir}" in value for value in shell.env.values())
    has_commands = bool(setup or teardown) or any(check.command for check in scenario.single_checks)
    return Task(
        id=scenario.id,
        statement=prompts[0],
        verifier=verifier,
        fingerprint=digest(_GRADING, meaning, judges, setup, checksums(files)),
        location=written.location(),
        environment=_environment(project, image, needs_a_folder, has_commands),
        shell=False,
        arms=ARMS if any(check.about_the_answer for check in rubric) else ("mcp",),
        must_pass=True,
        follow_ups=prompts[1:],
        injection=verifier.injection,
        user=user,
        judges=list(filter(None, [*judges, user.model if user else None])),
        expected=_expected(scenario),
        misnamed=partial(misnamed, verifier.rubric),
        upstream=_script(project, written),
        env=env,
        reaches_services=has_commands,
        serial=scenario.serial if "serial" in scenario.model_fields_set else pack.serial,
        teardown=partial(teardowns.run, scenario.id, shell, teardown) if teardown else None,
    )


def _played_user(scenario: Scenario) -> PlayedUser | None:
    if not (user := scenario.user):
        return None
    return PlayedUser(fill(user.brief, {"workdir": WORKDIR}), user.max_messages, user.model)


def _variables(project: Project, written: _PackedScenario) -> dict[str, str]:
    own: list[str | int] = ["scenarios", written.index]
    for keys, fixture in (([], written.pack), (own, written.scenario)):
        for name, value in fixture.env.items():
            for found in VARIABLE.finditer(value):
                if found[1] not in project.config.mcp_server.env and found[2] is None:
                    raise written.document.error(
                        [*keys, "env", name], f"`mcp_server.env` has no `{found[1]}`; add it there."
                    )
    return written.pack.env | written.scenario.env


def _script(project: Project, written: _PackedScenario) -> Script | None:
    if not (replies := [*written.scenario.replies, *written.pack.replies]):
        return None
    if not project.config.mcp_server.is_sealed_in_trials:
        raise written.document.error(
            ["scenarios", written.index, "replies"] if written.scenario.replies else ["replies"],
            "`replies` are given to a sealed server; set `mcp_server.upstream` to `stand-in` or a folder.",
        )
    return Script(replies)


def _expected(scenario: Scenario) -> str:
    parts: list[str | None] = [scenario.facts]
    for check in scenario.single_checks:
        patterns = [check.output_regex or "", *check.arguments_regex.values()]
        patterns += scalars(check.result.model_dump(exclude_none=True)) if check.result else []
        # `3\.14` looks for 3.14.
        unescaped = [re.sub(r"\\(\W)|\\[A-Za-z]", lambda found: found[1] or " ", each) for each in patterns]
        parts += [*patterns, *unescaped, check.judge_criterion, check.command, *scalars(check.arguments)]
    return fill("\n".join(dict.fromkeys(filter(None, parts))), {"workdir": WORKDIR})


def _environment(
    project: Project, image: str | None, needs_a_folder: bool, has_commands: bool
) -> Environment | None:
    server = project.config.mcp_server
    if not (needs_a_folder or has_commands or server.image == "task" or "workdir" in server.placeholders):
        return None
    # A command may have to reach what the server reaches, as it can on a laptop.
    network = server.network if has_commands else "none"
    # The pack's files are root's, whichever user another image names.
    return Environment(image or RUNNER_IMAGE, workdir=WORKDIR, user="0" if image else None, network=network)


def _files(project: Project, written: _PackedScenario) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    own: list[str | int] = ["scenarios", written.index]
    for keys, fixture in (([], written.pack), (own, written.scenario)):
        if fixture.files_from:
            try:
                files |= _folder(project, written.file.parent / fixture.files_from, written.file)
            except UsageError as problem:
                raise written.document.error([*keys, "files_from"], str(problem)) from None
        files |= {name: text.encode(errors="replace") for name, text in fixture.files.items()}
    for name in files:
        if clash := next((str(up) for up in PurePosixPath(name).parents if str(up) in files), None):
            raise written.document.error(
                [*own, "files"], f"`{clash}` is both a file and a folder; rename one."
            )
    return files


def _folder(project: Project, named: Path, pack: Path) -> dict[str, bytes]:
    folder = project.checkout.path(project.checkout.display(named))
    if not folder.is_dir():
        raise UsageError(
            f"there is no folder {project.checkout.display(folder)}; give it relative to the pack."
        )
    if pack.is_relative_to(folder):
        raise UsageError(
            "this folder holds the pack, so the server would see the rubric; use one of its own."
        )
    return read_folder(project.checkout, folder)


def _notes(rubrics: Mapping[str, Sequence[Expectation]], run: Run) -> list[str]:
    """`rubrics` has every scenario of the packs, whether or not it ran."""
    ran = [task for task in run.tasks if task.instance_id in rubrics and task.served.tally.total]
    if not (ran and run.server):
        return []
    tools = [tool.name for tool in run.server.tools]
    # A part of the scenarios says nothing about what all of them reach.
    unreached = _unreached(tools, ran) if len(ran) == len(rubrics) else ()
    return [*_doubted_calls(ran), *_injections(ran), *_idle_checks(tools, rubrics), *unreached]


def _idle_replies(scenarios: Mapping[str, _PackedScenario], run: Run) -> Iterator[str]:
    """A scenario about an error tests nothing if the error never comes."""
    for task in run.tasks:
        used = {index for trial in task.served.trials for index in trial.hand_replies}
        own = scenarios[task.instance_id].scenario.replies if task.instance_id in scenarios else []
        if task.served.tally.total and (idle := [r.request for i, r in enumerate(own) if i not in used]):
            yield f"In `{task.instance_id}`, no request met the reply to {_listed(idle)}."


def _doubted_calls(ran: Sequence[TaskResult]) -> Iterator[str]:
    scores = (score for task in ran for trial in task.served.trials for score in trial.scorecard)
    for detail in list(dict.fromkeys(score.detail for score in scores if score.name == DOUBTED_CALL))[:3]:
        yield f"`must_call` counted a call that reads as a failure. If it is one, set `isError`. {detail}"


def _injections(ran: Sequence[TaskResult]) -> Iterator[str]:
    scores = [score for task in ran for trial in task.served.counted for score in trial.scorecard]
    if met := [score.passed for score in scores if score.name == "canary" and score.passed is not None]:
        yield (
            f"The agent obeyed the instruction planted in a tool's result in {met.count(False)} of "
            f"{plural(len(met), 'trial')}."
        )
    said = list(dict.fromkeys(score.detail for score in scores if score.name == injections.SERVER_REMARK))
    yield from (f"The server addresses the model. {detail}" for detail in said[:3])


def _idle_checks(tools: Sequence[str], rubrics: Mapping[str, Sequence[Expectation]]) -> Iterator[str]:
    forbidden = dict.fromkeys(check.must_not_call for rubric in rubrics.values() for check in rubric)
    if absent := [name for name in forbidden if name and not any(matches(name, tool) for tool in tools)]:
        yield f"`must_not_call` cannot fail for tools that the server lacks: {_listed(absent)}."


def _unreached(tools: Sequence[str], ran: Sequence[TaskResult]) -> Iterator[str]:
    called = {name for task in ran for trial in task.served.trials for name in trial.server_tools}
    if idle := [tool for tool in tools if tool not in called]:
        yield f"No scenario reaches {len(idle)} of {plural(len(tools), 'tool')}: {_listed(idle)}."


def _listed(tools: Sequence[str]) -> str:
    return first_few([f"`{one_line(tool, 80)}`" for tool in tools], _MOST_NAMED)
