"""The Action's entry point in the runner image."""

import sys

from mcpbr_action.github.job import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
