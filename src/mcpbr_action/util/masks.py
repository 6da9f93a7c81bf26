"""Masking that one trial can undo, so that it does not change how the trial goes.

The model sees `[redacted]` for the first secret and `[redacted 2]` for the next. When it hands one back,
in a tool's arguments or in its answer, the tool and the rubric get the value that it stands for.
"""

import itertools
import re
import threading
from collections.abc import Callable, Mapping
from typing import TypeVar, cast

from mcpbr_action.util.secrets import MASK, Redactor, is_made_of_words
from mcpbr_action.util.text import map_text

_ANY_MASK = re.compile(r"\[redacted(?: \d+)?\]")

Value = TypeVar("Value")


class Masks:
    def __init__(self, redact: Redactor) -> None:
        self.names: dict[str, str] = {}
        """By mask, the name of the secret behind it, where that has one. Safe to store."""
        self._redact = redact
        self._values: dict[str, str] = {}
        self._masks: dict[str, str] = {}
        self._in_workspace: set[str] = set()
        # Results are converted in threads.
        self._numbering = threading.Lock()

    @property
    def used(self) -> bool:
        return bool(self._masks)

    def recall(self, names: Mapping[str, str]) -> None:
        """Give a recording's masks the meaning that they had, with the values that those secrets have now."""
        for mask, name in names.items():
            value = self._redact.named.get(name)
            if value and mask not in self._values and value not in self._masks:
                self._assign(mask, value)

    def hide(self, value: Value) -> Value:
        return self._hide(value, self._mask)

    def hide_in_prose(self, value: Value) -> Value:
        """For an agent's own instructions and tools, which may well use a word that is someone's password."""
        return self._redact.replace(value, self._mask, in_prose=True)

    def hide_from_workspace(self, value: Value) -> Value:
        """For what the agent's own tools show."""

        def mask(secret: str) -> str:
            self._in_workspace.add(secret)
            return self._mask(secret)

        return self._hide(value, mask)

    def restore(self, value: Value) -> Value:
        """For the server, which has its secrets anyway, and for grading."""
        return self._restore(value, lambda secret: True)

    def restore_for_workspace(self, value: Value) -> Value:
        """A shell can print a key in any disguise, so it gets none that it did not have."""
        return self._restore(value, lambda secret: secret in self._in_workspace or is_made_of_words(secret))

    def _hide(self, value: Value, mask: Callable[[str], str]) -> Value:
        def reserve(text: str) -> str:
            # A server may mask things itself, and those must not turn into a secret of ours.
            for written in _ANY_MASK.findall(text):
                self._values.setdefault(written, written)
            return text

        return self._redact.replace(map_text(value, reserve), mask) if self._redact.has_secrets else value

    def _restore(self, value: Value, allowed: Callable[[str], bool]) -> Value:
        def behind(found: re.Match[str]) -> str:
            secret = self._values.get(found[0], found[0])
            return secret if allowed(secret) else found[0]

        return cast(Value, map_text(value, lambda text: _ANY_MASK.sub(behind, text))) if self.used else value

    def _mask(self, secret: str) -> str:
        with self._numbering:
            if secret not in self._masks:
                masks = itertools.chain([MASK], (f"[redacted {number}]" for number in itertools.count(2)))
                self._assign(next(mask for mask in masks if mask not in self._values), secret)
            return self._masks[secret]

    def _assign(self, mask: str, secret: str) -> None:
        self._values[mask], self._masks[secret] = secret, mask
        if name := next((name for name, value in self._redact.named.items() if value == secret), None):
            self.names[mask] = name


def unnumbered(text: str) -> str:
    """For what is compared outside its trial, where the numbers mean nothing."""
    return _ANY_MASK.sub(MASK, text)
