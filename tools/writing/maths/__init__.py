"""Formulas: found in text, turned into MathML, and from there into terms that a writer draws."""
