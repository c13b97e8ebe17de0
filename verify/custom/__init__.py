"""A user's own claims: from a study file, from a table of measurements, or about a data set."""
