"""The `fragmenta` command."""

import signal
import sys

from . import _native


def main() -> int:
    """Runs the command, and gives its exit status."""
    # Python's own handler only notes Ctrl-C for later, and the command expects the system's.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run(["fragmenta", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
