"""Trials whose server is sealed, and is answered by hand, from recordings or by the stand-in."""
