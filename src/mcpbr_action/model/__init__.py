"""The model gateway: the one place for the key, retries, prices and the budget."""
