"""Plan the cells that checks ask for, run them, and hold their measurements."""
