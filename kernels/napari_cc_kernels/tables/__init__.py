"""From the objects that a back end has found to a table of their measurements."""
