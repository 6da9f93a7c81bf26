"""Finding a description in the server's source, and writing another in its place."""
