"""What answers a sealed server's requests in place of the internet."""
