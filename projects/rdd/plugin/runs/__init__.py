"""What `rdd train` and `rdd test` do, from a config to its results."""
