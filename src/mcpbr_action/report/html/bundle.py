"""Trials packed for the page, which unpacks one only when it is opened."""

import base64
import json
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from markupsafe import Markup

from mcpbr_action.record.transcript import Transcript
from mcpbr_action.record.trial import Trial
from mcpbr_action.report.html.overview import trial_key
from mcpbr_action.report.html.trace import images_in, outline, shown, trace
from mcpbr_action.util.json_data import Json

LONGEST_FILE = 100_000


class TrialFiles(Protocol):
    def size(self, trial: Trial) -> int:
        """The bytes that the other three would read."""

    def transcript(self, trial: Trial) -> Transcript | None: ...

    def reference(self, trial: Trial) -> Transcript | None:
        """The reference's transcript of the same task."""

    def evidence(self, trial: Trial) -> Mapping[str, str]:
        """The patch and the logs, by file name."""


@dataclass(frozen=True)
class Allowance:
    """In bytes. Once `read` or `packed` is used up, trials keep their outline and lose their files."""

    read: int = 48_000_000
    """Bounds the time and the memory that writing takes."""
    packed: int = 8_000_000
    """Bounds the time that opening takes."""
    images: int = 12_000_000
    """Apart from `packed`, which a few screenshots would use up."""


@dataclass
class Bundle:
    packed: dict[str, Markup] = field(default_factory=dict)
    images: dict[str, str] = field(default_factory=dict)
    left_out: int = 0


def bundle(trials: Iterable[Trial], files: TrialFiles, allowance: Allowance) -> Bundle:
    result = Bundle()
    to_read, room, room_for_images = allowance.read, allowance.packed, allowance.images
    for trial in trials:
        packed, images = None, dict[str, str]()
        if room > 0 and (size := files.size(trial)) <= to_read:
            to_read -= size
            contents, images = _contents(trial, files)
            packed = _pack(outline(trial) | contents)
            room -= len(packed)
        if packed is None or room < 0:
            result.left_out += 1
            packed, images = _pack(outline(trial) | {"leftOut": shown(trial.folder)}), {}
        result.packed[trial_key(trial)] = packed
        for name, address in images.items():
            if name not in result.images and len(address) <= room_for_images:
                result.images[name] = address
                room_for_images -= len(address)
    return result


def _contents(trial: Trial, files: TrialFiles) -> tuple[Json, dict[str, str]]:
    """What is packed, and the images that it names."""
    transcript, reference = files.transcript(trial), files.reference(trial)
    calls = [call for each in (transcript, reference) if each for call in each.tool_steps]
    contents = {
        "rows": transcript and trace(transcript),
        "reference": reference and trace(reference),
        "files": [[shown(name), shown(text, LONGEST_FILE)] for name, text in files.evidence(trial).items()],
    }
    return contents, images_in(block for call in calls for block in call.result.content)


def _pack(data: Json) -> Markup:
    return Markup(base64.b64encode(zlib.compress(json.dumps(data).encode(), 3)).decode())
