"""Server checks that need no model."""
