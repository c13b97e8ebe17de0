"""Pages, made from stored results alone: the HTML report, the LaTeX table and the text for a terminal."""
