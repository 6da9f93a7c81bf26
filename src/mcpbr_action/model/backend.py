"""The ways in which a model call fails, apart from the SDK that reports them."""

from mcpbr_action.util.errors import InfraError


class Transient(InfraError):
    """Worth another try."""

    def __init__(self, message: str, *, retry_after: float | None = None, throttled: bool = False) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.throttled = throttled


class Rejected(InfraError):
    """The API will never take this request."""
