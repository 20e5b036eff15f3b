"""State, events, settings and errors: the vocabulary of every other folder."""
