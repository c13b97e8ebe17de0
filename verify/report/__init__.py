"""The report: sentences and figures made from the conclusions, and the files drawn from those stored results."""
