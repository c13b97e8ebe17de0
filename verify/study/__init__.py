"""Study files: read, compiled once into claims and a layout, and run."""
