"""GitHub's API, for the command as well as the Action."""
