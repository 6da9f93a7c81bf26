"""The sweep, measured on published servers. `python -m benchmarks.sweep --help` lists the measures."""
