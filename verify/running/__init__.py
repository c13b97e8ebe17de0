"""Plan the cells that are requested, run and store them, and hold their samples."""
