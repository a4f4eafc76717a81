"""Road files, as OpenStreetMap, mapping agencies and towns publish them."""
