"""From the words of a lemma to its trees."""
