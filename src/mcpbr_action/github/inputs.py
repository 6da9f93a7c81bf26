"""The Action's inputs, as action.yml passes them."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import read_text

MAX_TEMPLATE_BYTES = 200_000

_CREDENTIALS = ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "GITHUB_TOKEN")


def with_credentials(environ: Mapping[str, str]) -> dict[str, str]:
    """`environ` with the key, the model's address and the token under their usual names."""
    given = {name: environ.get(f"INPUT_{name}", "").strip() for name in _CREDENTIALS}
    return {**environ, **{name: value for name, value in given.items() if value}}


@dataclass(frozen=True)
class Inputs:
    environ: Mapping[str, str]

    def __getitem__(self, name: str) -> str:
        return self.environ.get(f"INPUT_{name.upper().replace('-', '_')}", "").strip()

    def leg(self) -> str:
        """The `id`, which has to fit in an artifact's name and a comment's marker."""
        if not re.fullmatch(r"(?!.*--)[\w.+@-]{0,80}", self["id"]):
            raise UsageError("The input `id` may hold up to 80 letters, digits, `_.+@` and single hyphens.")
        return self["id"]

    def as_flags(self) -> dict[str, str]:
        """The inputs that mean what a flag of the command does, under that flag's name in the code."""
        names = ("config", "budget", "output-dir", "fail-on", "shard")
        return {name.replace("-", "_"): self[name] for name in names if self[name]}

    def extra_args(self) -> list[str]:
        try:
            return shlex.split(self.line("extra-args"))
        except ValueError as error:
            raise UsageError(f"Cannot split the input `extra-args`: {str(error).lower()}.") from None

    def line(self, name: str) -> str:
        """As in a shell, a backslash at the end of a line only continues it."""
        return re.sub(r"\\\r?\n", "", self[name])

    def template(self, checkout: Checkout) -> str | None:
        name = self["comment-template"]
        return (
            read_text(checkout.path(name), f"the comment template {name}", MAX_TEMPLATE_BYTES)
            if name
            else None
        )
