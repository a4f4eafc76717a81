"""From a trained detector to a network that any runtime can run."""
