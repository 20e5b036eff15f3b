"""How the cost of each reader and writer grows with the size of its input.

Each module here has `CASES`, a table of functions. One is given a scale and an empty folder, makes
an input of that scale, and returns the work to be measured.
"""
