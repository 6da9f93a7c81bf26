"""The `mcpbr-action` command. Each command imports what it needs when it runs, so `--help` is quick."""

import atexit
import errno
import gc
import importlib
import os
import pkgutil
import sys

import click

from mcpbr_action import __version__
from mcpbr_action.cli.advice import RunByDefault
from mcpbr_action.util.errors import McpbrError, ServerFault, UsageError, own_fault
from mcpbr_action.util.secrets import Redactor, held_credentials
from mcpbr_action.util.text import loggable, one_line

_BAD_PATH = (errno.ENAMETOOLONG, errno.EACCES, errno.ELOOP)


def _discover() -> list[click.Command]:
    """A command is added by adding a module here."""
    names = (found.name for found in pkgutil.iter_modules(__path__))
    modules = (importlib.import_module(f"{__name__}.{name}") for name in names)
    return [each for module in modules for each in vars(module).values() if isinstance(each, click.Command)]


@click.group(cls=RunByDefault, commands=_discover(), context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def commands() -> None:
    """Does a change make your MCP server worse for agents, and does the server help at all?

    Exit status: 0 pass, 1 fail, 2 bad usage or config, 3 error, 130 interrupted.
    """


def main() -> None:
    collect_garbage_rarely()
    # Pydantic would search every installed package for plugins, and show them our unmasked settings.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    sys.exit(_status())


def collect_garbage_rarely() -> None:
    """Imports and records make many objects that stay, and looking them over took a fifth of the start-up."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _status() -> int:
    try:
        return int(commands.main(prog_name="mcpbr-action", standalone_mode=False) or 0)
    except click.ClickException as mistake:
        mistake.show()
        return 2
    except click.Abort:
        return 130
    except Exception as caught:
        error = _explained(caught)
        redact = Redactor(held_credentials(os.environ).values())
        click.echo(loggable(redact(f"Error: {error}\n{error.log}".strip())), err=True)
        return 2 if isinstance(error, UsageError) else 1 if isinstance(error, ServerFault) else 3


def _explained(error: Exception) -> McpbrError:
    if isinstance(error, OSError) and error.filename and error.errno in _BAD_PATH:
        return UsageError(f"Cannot use {one_line(str(error.filename))}: {error.strerror}.")
    # Left alone, Python would exit with 1, which blames the server.
    return error if isinstance(error, McpbrError) else own_fault(error)
