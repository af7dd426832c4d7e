"""The `tolka` command: this process becomes the program that the package holds."""

import os
import signal
import sys

from tolka._training import PROGRAM


def main() -> None:
    # Python ignores it, and a program inherits that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(PROGRAM, sys.argv)


if __name__ == "__main__":
    main()
