"""The referee: it measures, judges, asks for more, and confirms each violation on fresh draws."""
