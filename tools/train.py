"""The same as `rdd train`; see --help."""

import sys

from rdd.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
