"""Checks: what to measure, which rule judges it, and how it is drawn."""
