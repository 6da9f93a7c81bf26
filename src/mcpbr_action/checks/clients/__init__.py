"""What each client and model API makes of a server's tools. `profiles.py` has the facts."""
