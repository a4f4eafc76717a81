"""The result files and the page."""
