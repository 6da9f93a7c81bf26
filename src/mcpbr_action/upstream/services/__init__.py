"""Containers such as a database that start beside the server, fresh for each of its starts."""
