"""Read a lemma as it is printed, with its words, and compile it to claims."""
