"""GitHub: the event, the stored reference, the comment, the check run and the runner's own files."""
