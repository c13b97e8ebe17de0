"""The report: figures and HTML, drawn from the stored results alone."""
