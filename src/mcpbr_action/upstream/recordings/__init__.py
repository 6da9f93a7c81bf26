"""A server's HTTP traffic as HAR files: making them, and answering from them."""
