"""Runs, gathered into the rows of a table, with intervals for their differences."""
