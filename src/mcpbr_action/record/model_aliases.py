"""A run records a model's exact id. These are the short names that stand for one."""

# Each alias is the newest model of its line whose prices are published.
MODEL_ALIASES = {"opus": "claude-opus-5-5", "sonnet": "claude-sonnet-5-5", "haiku": "claude-haiku-5-5"}
