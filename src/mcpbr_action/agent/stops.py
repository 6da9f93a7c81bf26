"""The API's stop reasons that end an agent before it has finished."""

from mcpbr_action.record.trial import Stop

STOPS: dict[str | None, Stop] = {
    "max_tokens": "output_limit",
    "model_context_window_exceeded": "context_limit",
    "refusal": "refusal",
}
