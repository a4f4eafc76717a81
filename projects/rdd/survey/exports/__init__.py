"""The analysis as GeoJSON, CSV and the layers of a GIS."""
