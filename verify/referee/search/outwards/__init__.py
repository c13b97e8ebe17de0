"""How the worst case behaves as the open variables go to their limits."""
