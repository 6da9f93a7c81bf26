"""The base: the server as it was before the change, built and started now."""
