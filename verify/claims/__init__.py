"""Claims as data, and the checks that say what to measure for one at a given sample size."""
