"""Figures, drawn from stored results alone."""
