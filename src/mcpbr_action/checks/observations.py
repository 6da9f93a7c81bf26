"""All that was seen of a server. Rules judge it; nothing here is a judgement.

Replies may hold secrets until `masking.masked` has taken them out.
"""

from typing import Any, Literal

from pydantic import ConfigDict

from mcpbr_action.record.base import Location, Record
from mcpbr_action.record.behaviour import Sent, ToolBehaviour, Upset
from mcpbr_action.record.check_report import HttpAnswers, Leniency
from mcpbr_action.record.package import Package
from mcpbr_action.util.json_data import Json

Era = Literal["initialize", "discover"]
"""The handshake up to 2025-11-25, or the stateless one of 2026-07-28."""
Purpose = Literal["valid", "repeat", "edge", "missing", "mistyped", "unknown"]
"""Why a tool was called: with good arguments, the same again, with one at an edge of what its schema allows,
with one left out or mistyped, or by a false name."""


class _Seen(Record):
    # A dump needs few of these classes, and each takes a while to build.
    model_config = ConfigDict(defer_build=True)


class Exchange(_Seen):
    """One request, and what came of it."""

    method: str
    params: Json = {}
    outcome: Literal["result", "error", "oversized", "silence", "lost"]
    """`error` is a JSON-RPC error. An `oversized` reply was counted but not read."""
    body: Any = None
    """The reply's `result` or `error`. None when it was too large to keep."""
    reply: str = ""
    """As sent, with the middle cut if it is long. For `silence` and `lost`, what happened instead."""
    size: int = 0
    """The whole reply's bytes."""
    values: int = 0
    """No fewer than the JSON values in the reply."""
    text_size: int = 0
    """The characters of it that a model would read."""
    refused: bool = False
    """It is an error of either kind."""
    held_secret: bool = False
    """The reply held a secret of the configuration, which the request did not."""
    seconds: float = 0
    progressed: bool = False
    """The server reported progress meanwhile."""
    stderr: str = ""
    """Its end, when there was no reply."""

    @property
    def succeeded(self) -> bool:
        return self.outcome == "result" and not self.refused

    @property
    def result(self) -> Json:
        return self.body if self.outcome == "result" and isinstance(self.body, dict) else {}


class FileChange(_Seen):
    path: str
    change: Literal["created", "modified", "deleted"]
    private: bool = True
    """Only the server writes there, unlike in the user's own folders."""
    content: str = ""
    """A digest of what it now holds, without dates and times."""


class Call(_Seen):
    tool: str
    purpose: Purpose
    exchange: Exchange
    parameter: str = ""
    """The one that was changed, left out or mistyped."""
    portable: Json = {}
    """For a good call: its arguments, with `{workdir}` and `{root}` in place of this run's folders."""
    quiet_seconds: float = 0
    """For the repeat of a slow call: its time, less what it may have spent waiting for a processor."""
    changes: list[FileChange] | None = None
    """None when files were not watched."""
    swept: bool = False
    """The sweep made it, so it may be of a tool that writes or waits."""
    made_up: bool = False
    """Its result rests on replies of the stand-in."""


class SweptCall(_Seen):
    exchange: Exchange
    """Of a long result, only the text is kept."""
    requests: list[Sent] = []
    """The first few that the call caused."""
    lines: list[str] = []
    """Their methods and addresses, as sent and in order."""
    count: int = 0
    sendings: int = 0
    """Of the request that was sent most often."""


class SweptTool(_Seen):
    behaviour: ToolBehaviour
    other_operations: list["SweptTool"] = []
    reads: bool = False
    """Going by its annotation, its name and its operation."""
    least: SweptCall
    """The call with the fewest arguments that it took."""
    replied: str = ""
    """What the stand-in answered in the tool's best call."""
    structures: bool = False
    """On some reply, it made structured content and found fault with that itself."""
    demanding: bool = False
    """The replies had to be mended for it."""
    failures: list[SweptCall] = []
    """If it never succeeded, the ways in which it failed."""
    crashes: list[SweptCall] = []
    unencoded: dict[str, SweptCall] = {}
    """By argument, a call in which a `?`, `#` or `&` of its value became part of the address."""
    upsets: dict[Upset, SweptCall] = {}
    left_to_retry: dict[Upset, SweptCall] = {}
    """A call in which every retry failed alike."""
    broken_promises: dict[str, list[Exchange]] = {}
    """Those of `behaviour.promises` that these calls show to be plainly broken."""


class Swept(_Seen):
    tools: dict[str, SweptTool] = {}
    troubles: list[str] = []
    """What the stand-in could not answer, each as a clause."""
    cut_short: str = ""
    """Why, as a clause."""
    seconds: float = 0
    """From its first call to its last, with any further starts of the server."""


class Pages(_Seen):
    """How one list was read."""

    method: str
    count: int = 0
    size: int = 0
    values: int = 0
    end: Literal["complete", "repeated-cursor", "endless", "too-large", "failed", "malformed"] = "complete"
    last: Exchange
    repeated: list[str] = []
    """The names that a later page gave again."""


class Oddity(_Seen):
    """Something that the server sent which is not MCP."""

    kind: Literal["noise", "encoding", "wrong-id", "second-reply", "envelope", "flood"]
    text: str


class Shutdown(_Seen):
    """What followed the closing of the server's input."""

    status: int | None
    """None if it was still running after `waited` seconds."""
    waited: float
    orphans: list[str] = []
    stderr: str = ""


class ResourceUse(_Seen):
    """What the server's processes held after a number of calls."""

    calls: int
    memory: int
    processor_seconds: float
    handles: int
    """Open files, connections and threads, of which each process has one or more."""


class Burst(_Seen):
    """Calls that were sent all at once."""

    width: int
    finished: list[float]
    """When each successful one came back, in seconds from the start, in order."""
    failure: Exchange | None = None


class Load(_Seen):
    tool: str
    latencies: list[float] = []
    """Of successful calls, one at a time, on a warm connection."""
    samples: list[Exchange] = []
    """The first few of those calls."""
    failure: Exchange | None = None
    """What ended those calls early."""
    bursts: list[Burst] = []
    resource_use: list[ResourceUse] = []


class Start(_Seen):
    """What an agent would be shown after one start."""

    definitions: dict[str, Json]
    """By tool, with the instructions under the empty name."""
    workdir: str = ""


class SecondSession(_Seen):
    """A second client connected to an HTTP server while the first still was."""

    second: Exchange
    """Its handshake if that failed, and else its `tools/list`."""
    first: Exchange | None = None
    """The first client's `tools/list` after that."""
    elsewhere: bool = False
    """The server is not on loopback."""


class ResourceMetadata(_Seen):
    """The answer to a request for OAuth's protected resource metadata."""

    path: str
    status: int
    document: Json | None = None


class SignIn(_Seen):
    """The 401 that a request without credentials got."""

    challenge: str
    address: str
    """The server's, with no query."""
    elsewhere: bool
    """That is not on loopback."""
    named: str | None
    """The challenge's `resource_metadata`."""
    metadata: ResourceMetadata | None = None
    """From there, or else from a well-known path that has it. None if that is on another host."""


class CapableClient(_Seen):
    """What a client that offers elicitation, roots and sampling got: the one or the other."""

    start: Start | None = None
    failure: Exchange | None = None


class Live(_Seen):
    """What only a running server shows."""

    remote: bool = False
    era: Era = "initialize"
    """The handshake of the connection on which the rest was seen."""
    handshakes: dict[Era, Exchange] = {}
    speaks_stateless: bool = False
    stateless_failure: Exchange | None = None
    """A `tools/list` after `server/discover` that gave no tools."""
    startup_seconds: float = 0
    quiet_startup_seconds: float = 0
    """Less the time that it may have spent waiting for a processor."""
    crowding: float = 1
    """How many programs wanted each processor meanwhile, and at least 1. Timings stretch with it."""
    pages: list[Pages] = []
    listings: list[list[Json]] = []
    """The tools before the calls and after them, if they were listed twice."""
    starts: list[Start] = []
    announced_change: bool = False
    oddities: list[Oddity] = []
    calls: list[Call] = []
    not_called: dict[str, str] = {}
    """Why, by tool."""
    restless_files: list[str] = []
    """Files that changed while no tool was running."""
    others: list[Exchange] = []
    """A ping, and the reading of resources and prompts."""
    server_requests: list[Json] = []
    """What the server asked of the client: each has `method` and `params`."""
    invited_requests: list[Json] = []
    """The same, on a connection that offered sampling, elicitation and roots."""
    loads: list[Load] = []
    leniencies: list[Leniency] = []
    second_session: SecondSession | None = None
    sign_in: SignIn | None = None
    http: HttpAnswers | None = None
    header_faults: dict[str, str] | None = None
    """By tool, what is wrong with its `x-mcp-header`. None unless a tool has one, over Streamable HTTP."""
    mirrored_calls: dict[str, Exchange] = {}
    """By tool, a call that worked, made again with its marked arguments also in headers."""
    capable_client: CapableClient | None = None
    shutdown: Shutdown | None = None
    swept: Swept | None = None
    """Set if the server was sealed."""


class Choice(_Seen):
    """A request that was put to a model with the tools. None stands for no tool."""

    request: str
    meant: str | None
    chosen: str | None
    model: str = ""
    prepared_with: list[str] = []
    """The tools that it called on its way to the one that was meant."""


class Selection(_Seen):
    """How a panel of models chose among the tools."""

    choices: list[Choice] = []
    rewrites: dict[str, str] = {}
    """Descriptions that the first proposed, by tool."""

    @property
    def by_model(self) -> dict[str, list[Choice]]:
        models = dict.fromkeys(choice.model for choice in self.choices)
        return {model: [choice for choice in self.choices if choice.model == model] for model in models}


class ScannerResult(_Seen):
    """What another scanner reported."""

    scanner: str
    rule: str
    level: Literal["error", "warning", "note"]
    message: str
    tool: str | None = None
    location: Location | None = None


class Observations(_Seen):
    """A dump fills all but `live`. Definitions are as the server sent them, so any field may be amiss."""

    tools: list[Json] = []
    instructions: str = ""
    resources: list[Json] = []
    resource_templates: list[Json] = []
    prompts: list[Json] = []
    server_info: Json = {}
    capabilities: Json = {}
    protocol_version: str = ""
    abridged: bool = False
    """The tools hold only what an agent is shown, with no output schema."""
    server_name: str = "mcpbr"
    """A client shows each tool to the model as `mcp__NAME__TOOL`."""
    selection: Selection | None = None
    outside: list[ScannerResult] | None = None
    package: Package | None = None
    live: Live | None = None
    repeats: list[Live] = []
    """With `reliability`, what each further probe saw."""

    @property
    def offers_nothing(self) -> bool:
        return not (self.tools or self.resources or self.resource_templates or self.prompts)
