"""The same as `rdd test`; see --help."""

import sys

from rdd.cli import main

if __name__ == "__main__":
    main(["test", *sys.argv[1:]])
