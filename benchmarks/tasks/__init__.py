"""Small tasks with programmatic checks, for any model: `python -m benchmarks.tasks`."""
