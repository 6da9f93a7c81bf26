"""Whose fault it was decides the verdict, so every expected failure has one of these types."""

import traceback


class McpbrError(Exception):
    """An expected failure. The message is one sentence for the user; `log` is the evidence."""

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.log = log


class UsageError(McpbrError):
    """The command line, the config or a file that it names is wrong. Exit status 2."""


class SignInNeeded(UsageError):
    """An HTTP server asks for credentials that it was not given."""

    def __init__(self, message: str, challenge: dict[str, str]) -> None:
        super().__init__(message)
        self.challenge = challenge
        """The parameters of its `WWW-Authenticate`."""


class ServerFault(McpbrError):
    """The server under test would not build, start or answer. It counts against the server."""


class InfraError(McpbrError):
    """Something other than the server broke. The trial is retried, and never scored."""


class EngineLost(InfraError):
    """A container went with its engine or the connection to it. That says nothing of the next try."""


class ModelStalled(InfraError):
    """The model has been waited for as long as the trial allows, so there is no time for another try."""


class FailsOnTheBase(InfraError):
    """The server will not build or start, and neither will the base's, so the change is not the cause."""


class RunAborted(InfraError):
    """No later trial could do better, so the run stops with what it has."""


class BudgetSpent(RunAborted):
    """The next model call could take the run past its budget."""


class NeedsRecording(InfraError):
    """A sealed server sent a request that nothing answers. That is no evidence for or against it."""


class NeedsLiveRun(McpbrError):
    """No recording goes this far, and there is no key."""


class ModelRefused(McpbrError):
    """The model's safeguards ended the reply. That is no evidence about the server, so there is no score."""


class ContextFull(McpbrError):
    """The conversation has outgrown the model. It ends the agent like any other limit."""


def own_fault(error: Exception) -> InfraError:
    """An exception that nothing expected, as an error that blames no server."""
    return InfraError(
        f"mcpbr-action itself failed ({type(sole_cause(error)).__name__}); please report this.",
        "".join(traceback.format_exception(error)),
    )


def sole_cause(error: BaseException) -> BaseException:
    """The failure inside the exception groups that task groups wrap around it, ours by preference."""
    if not isinstance(error, BaseExceptionGroup):
        return error
    causes = [sole_cause(inner) for inner in error.exceptions]
    return next((cause for cause in causes if isinstance(cause, McpbrError)), causes[0])
