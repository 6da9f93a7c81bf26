"""The model gateway: the one place for the key, retries, prices, the budget and recording."""
