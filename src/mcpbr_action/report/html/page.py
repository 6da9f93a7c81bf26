"""Pages that hold their own styles and scripts, and whose policy lets nothing else load or run."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from mcpbr_action.report import TEMPLATE_FOLDERS, wording
from mcpbr_action.report.html.trace import pretty
from mcpbr_action.report.phrase import Code, Phrase, prose
from mcpbr_action.util.text import clip, one_line, plural, printable

_LOADER = FileSystemLoader([folder / "html" for folder in TEMPLATE_FOLDERS])


def render_page(
    name: str, *, sheet: str = "report", scripts: Sequence[str], connect: str = "'none'", **values: object
) -> bytes:
    """The template `name`, with the shared styles and `sheet`. `connect` is where its scripts may fetch."""
    style = "".join(_source(f"{each}.css") for each in ("base", "trace", sheet))
    script = "".join(_source(f"{each}.js") for each in scripts)
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:; "
        f"connect-src {connect}; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    template = _environment().get_template(f"{name}.html.j2")
    return template.render(policy=policy, style=Markup(style), script=Markup(script), **values).encode()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=_LOADER,
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        pretty=pretty,
        clip=clip,
        one_line=one_line,
        plural=plural,
        prose=prose,
        signed=wording.signed,
        number="{:,}".format,
    )
    return environment


def _as_text(value: object) -> Markup:
    if isinstance(value, Markup):
        return value
    if isinstance(value, Phrase):
        return Markup().join(map(_as_text, value.parts))
    text = escape(printable(str(value)))
    return Markup("<code>{}</code>").format(text) if isinstance(value, Code) else text


def _source(name: str) -> str:
    return _LOADER.get_source(_environment(), name)[0]


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
