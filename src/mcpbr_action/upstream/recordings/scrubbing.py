"""Takes credentials and cookies out of traffic, and makes it look as if the sealed server had sent it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from urllib.parse import quote, unquote, urlsplit

from mcpbr_action.upstream.bodies import as_bytes, as_text, body_text
from mcpbr_action.upstream.interface import Reply, Request
from mcpbr_action.upstream.recordings.credentials import (
    COOKIES,
    DUMMY_JWT,
    credential_spans,
    kept_headers,
    signs_in,
    without_credentials,
)
from mcpbr_action.upstream.recordings.take import Entry
from mcpbr_action.util.secrets import MASK, Redactor, is_made_of_words

_SHORTEST_LEARNT = 12
_SHORTEST_IN_A_BODY = 4
# They differ in every reply, are for browsers, or no longer fit the body.
_INCIDENTAL = re.compile(
    r"connection|keep-alive|transfer-encoding|content-(length|encoding|md5|security-policy.*)|alt-svc|nel"
    r"|report-to|reporting-endpoints|strict-transport-security|access-control-.*|cf-.*|server-timing"
    r"|x-amz-crc32|x-amz-checksum-.*|x-goog-hash|date|age"
)


class Scrubber:
    def __init__(self, secrets: Iterable[str], stand_for: Mapping[str, str]) -> None:
        """`stand_for` has the account's addresses and names, each with the dummy that takes its place."""
        self._redact = Redactor(secrets)
        self._swaps: dict[str, str] = {}
        for real, dummy in stand_for.items():
            self._swaps |= {real.rstrip("/"): dummy.rstrip("/"), quote(real, safe=""): quote(dummy, safe="")}
            if "://" in real and (host := urlsplit(real).netloc) and (other := urlsplit(dummy).netloc):
                self._swaps[host.lower()] = other
        self._in_addresses = _any_of(self._swaps)
        self._in_bodies = _any_of(real for real in self._swaps if len(real) >= _SHORTEST_IN_A_BODY)

    def scrubbed(self, entries: Sequence[Entry]) -> list[Entry]:
        """A token that one reply hands out may stand in any other place, so all are read first."""
        found = {secret for entry in entries for secret in _secrets_in(entry)}
        forms = {form for secret in found for form in (secret, unquote(secret), secret.replace("\\/", "/"))}
        self._redact.add(
            form for form in forms if len(form) >= _SHORTEST_LEARNT and not is_made_of_words(form)
        )
        return [
            replace(entry, request=self._request(entry.request), reply=self._reply(entry.reply))
            for entry in entries
        ]

    def _request(self, request: Request) -> Request:
        url = self._text(self._swapped(self._in_addresses, request.url))
        scheme, _, rest = url.partition("://")
        host, _, target = rest.partition("/")
        headers = {name: self._text(value) for name, value in kept_headers(request.headers).items()}
        body = self._body(body_text(request))
        return Request(
            host.replace(MASK, "redacted"), request.method, f"/{target}", headers, body, scheme == "https"
        )

    def _reply(self, reply: Reply) -> Reply:
        headers = {
            name: MASK if signs_in(name) else self._text(self._swapped(self._in_bodies, value))
            for name, value in reply.headers.items()
            if name not in COOKIES and not _INCIDENTAL.fullmatch(name)
        }
        return Reply(reply.status, self._body(as_text(reply.body)), headers)

    def _body(self, text: str) -> bytes:
        return as_bytes(self._text(self._swapped(self._in_bodies, text)))

    def _text(self, text: str) -> str:
        return self._redact(
            without_credentials(text, lambda secret: DUMMY_JWT if secret[:3] == "eyJ" else MASK)
        )

    def _swapped(self, pattern: re.Pattern[str], text: str) -> str:
        return pattern.sub(lambda found: self._swaps[found[0]], text)


def _any_of(texts: Iterable[str]) -> re.Pattern[str]:
    choices = "|".join(map(re.escape, sorted(filter(None, texts), key=len, reverse=True))) or "(?!)"
    return re.compile(rf"(?<![A-Za-z\d])(?:{choices})(?![A-Za-z\d])")


def _secrets_in(entry: Entry) -> Iterable[str]:
    request, reply = entry.request, entry.reply
    for text in (request.target, body_text(request), as_text(reply.body), *reply.headers.values()):
        yield from (text[start:end] for start, end in credential_spans(text))
    for name, value in (*request.headers.items(), *reply.headers.items()):
        if name in COOKIES:
            cookies = (
                value.split(";")
                if name == "cookie"
                else [line.partition(";")[0] for line in value.split("\n")]
            )
            yield from (cookie.partition("=")[2].strip('" ') for cookie in cookies)
        elif signs_in(name):
            yield value.rpartition(" ")[2]
