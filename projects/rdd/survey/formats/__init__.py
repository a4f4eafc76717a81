"""One importer for each released format of a survey's folder. No other code knows of them."""
