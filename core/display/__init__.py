"""How results and threads look in a notebook. It builds text and HTML, and knows no IPython."""
