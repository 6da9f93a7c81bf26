"""The server as its users get it: packed, installed afresh, and started in the seal."""
