"""From a tree to its values, in floating point and in balls, and to proofs."""
