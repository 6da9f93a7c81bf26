"""Where programs run: containers on a Docker engine, or scratch folders and processes on this machine."""
