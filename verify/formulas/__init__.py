"""Formulas: a safe parser into sympy, which then gives their values and their printed forms."""
