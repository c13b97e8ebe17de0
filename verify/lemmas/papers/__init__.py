"""From the files of a paper to the text of each statement."""
