"""`generate`: writes a pack for a person to read and commit."""
