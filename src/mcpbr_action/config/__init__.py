"""What users write: the config, its variables, and other ways to name a server."""
