"""From plain text and from LaTeX to a tree."""
