"""Reading a config, and refusing what would have no effect."""
