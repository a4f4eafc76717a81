"""From footage and GPS to defects, stretches and a report."""
