"""The program that ends a model's host, and whatever that has started, when the audit's process ends.

Its argument is the host's process id. It waits until its standard input is closed, which happens however the
audit ends. The host cannot do this itself, since it may be busy in compiled code.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress


def kill_process_group(leader: int) -> None:
    """Kill the process `leader` and its group, or on Windows its descendants. It may have ended already."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(leader)], capture_output=True, check=False)
    else:
        # macOS refuses to signal a group that has only ended processes.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


if __name__ == "__main__":
    sys.stdin.buffer.read()
    kill_process_group(int(sys.argv[1]))
