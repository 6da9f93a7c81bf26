"""Tasks of every kind, each with its loader beside its verifier."""
