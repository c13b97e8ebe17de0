"""The referee: one loop that samples, judges, asks for more, and confirms each violation on fresh draws."""
