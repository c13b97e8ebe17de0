"""A user's data set: how it is prepared, and the sizes at which its profile is measured."""
