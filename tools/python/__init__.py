"""Running Python in a worker that keeps its variables."""

from .run_python import run_python

TOOLS = [run_python]
