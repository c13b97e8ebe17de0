"""The worst case over all that is bounded, at one point of the open variables: ranges, lists and instances."""
