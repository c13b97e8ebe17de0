"""The typed records of a study, their stored formats, and the output folder."""
