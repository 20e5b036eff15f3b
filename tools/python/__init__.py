"""Running Python in a worker that keeps its variables."""
