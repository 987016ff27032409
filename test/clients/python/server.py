"""The server under test, which ../external_test.go starts."""

import os
import time

URL = f"redis://127.0.0.1:{os.environ['TRELLIS_PORT']}"


def eventually(check, seconds=20):
    """Wait until check() is true."""
    deadline = time.monotonic() + seconds
    while not check():
        if time.monotonic() > deadline:
            raise TimeoutError("the condition never held")
        time.sleep(0.01)
