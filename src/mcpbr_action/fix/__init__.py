"""Better descriptions: proposing them, proving them, and writing them into the server's source."""
