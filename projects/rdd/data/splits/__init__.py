"""Which images train and which validate: a dataset's own split, or else the rule."""
