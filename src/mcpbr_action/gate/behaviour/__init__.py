"""What a change does to the requests and results of a sealed server."""
