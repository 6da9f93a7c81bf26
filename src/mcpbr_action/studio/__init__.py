"""A local web app over the project's configs, packs and run folders."""
