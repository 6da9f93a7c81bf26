"""Which of a config's values are to be masked."""

import json
import re
from functools import cache
from itertools import pairwise

from mcpbr_action.config.server import ServerConfig
from mcpbr_action.record.run import Run
from mcpbr_action.record.transcript import Transcript
from mcpbr_action.util.secrets import credentials_in, has_secret_name, may_be_secret

_MESSAGES_API_WORDS = (
    "messages assistant content tool_use_id tool_result thinking signature source base64 media_type "
    "max_tokens cache_control ephemeral output_config json_schema"
)


def written_secrets(server: ServerConfig) -> list[str]:
    """The credentials that stand in the config itself: in `env`, a header, a flag or an address."""
    words = [part for word in server.args for part in (word.split("=", 1) if _is_flag(word) else [word])]
    found = [value for name, value in (server.env | server.headers).items() if has_secret_name(name)]
    found += [
        value
        for flag, value in pairwise(words)
        if _is_flag(flag) and not _is_flag(value) and has_secret_name(flag.rpartition("-")[2])
    ]
    addresses = [text for text in (server.url or "", *words, *server.env.values()) if "://" in text]
    found += [credential for address in addresses for credential in credentials_in(address)]
    # A server that echoes an `Authorization` header may leave out the scheme.
    found += [value.partition(" ")[2] for value in server.headers.values() if value in found]
    return [value for value in found if may_be_secret("", value)]


def _is_flag(word: str) -> bool:
    return word.startswith("-")


def is_format_word(value: str) -> bool:
    """As in `AUTH_SOURCE=config`. Masking it would break every record and request, and hide nothing."""
    return re.fullmatch(r"[a-z_]+(64)?", value) is not None and value in _format_words()


@cache
def _format_words() -> str:
    schemas = json.dumps([record.model_json_schema(mode="serialization") for record in (Run, Transcript)])
    return " ".join([*re.findall(r'"([a-z_]+)"', schemas), _MESSAGES_API_WORDS])
