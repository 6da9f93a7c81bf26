"""Types and rules that every other package shares. Nothing here talks to a service."""
