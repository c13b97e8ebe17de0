"""The referee: it measures, judges, and confirms each violation on fresh draws."""
