"""Recording what an agent saw and did, and playing it back while the server shows the same."""
