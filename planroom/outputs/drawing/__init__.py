"""Draws a diagram so that its text keeps its size: in layers where there is room, and else as one column."""
