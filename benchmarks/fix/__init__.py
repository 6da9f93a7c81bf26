"""How well `mcpbr-action fix` does."""
