"""How good a model is on labelled authors: the figures, their intervals, and the report."""
