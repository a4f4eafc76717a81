import rdd.plugin  # noqa: F401  (first: mmdet's models cannot be imported without it)
