"""A local web app on the same pipeline."""
