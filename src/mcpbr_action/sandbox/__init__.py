"""Containers on a Docker engine. No bind mounts, so local, nested and remote engines behave alike."""
