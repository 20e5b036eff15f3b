"""How results look in a notebook, and the words that the terminal shares. It knows no IPython."""
