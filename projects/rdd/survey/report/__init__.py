"""report.html: its data, its parts, and the ways to pass it on."""
