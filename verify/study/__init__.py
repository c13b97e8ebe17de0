"""From a description of a study, in any form, to its claims and checks."""
