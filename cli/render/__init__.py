"""How runs, threads and listings look on a terminal."""
