"""The search for the vector, matrix, distribution or function that breaks a bound. See docs/instances.md."""
