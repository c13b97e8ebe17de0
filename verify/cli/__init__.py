"""The command line: its options, what it prints, and what it does."""
