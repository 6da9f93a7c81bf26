"""One run, from its request to its saved folder. flow.py has the steps, and trial.py those of a trial."""
