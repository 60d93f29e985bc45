"""The command line. Nothing heavy is imported until a command runs."""

import gc
import os
import signal
import sys

INTERRUPTED = 130


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a job's time limit cleans up as Ctrl-C does
    try:
        from embedlens.cli.app import app

        app(prog_name="embedlens")
    except (KeyboardInterrupt, SystemExit) as end:
        if getattr(end, "code", INTERRUPTED) != INTERRUPTED:
            gc.freeze()  # collecting the compiler's objects would only delay the exit
            raise
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(INTERRUPTED)  # an ordinary exit would wait for the threads that are still computing
