"""The rule for a rate, and the ways to estimate the slope that it judges."""
