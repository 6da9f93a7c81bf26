"""The rows of the speed table. benchmarks/run sets everything up and starts them."""
