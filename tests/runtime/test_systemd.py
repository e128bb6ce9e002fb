import os
import socket
import subprocess
import sys

from edged.runtime import daemon as systemd

SCRIPT = """
import runpy, sys, threading
systemd, progress, done = runpy.run_path(sys.argv[1]), [1.0, 1.0, 2.0, 2.0, 2.0], threading.Event()
systemd["feed_watchdog"](lambda: progress.pop(0) if progress else done.set() or 2.0)
done.wait()
systemd["notify"]("STOPPING=1")
"""


def test_the_watchdog_is_fed_only_on_progress():
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(f"\0edged-test-{os.getpid()}")
        environment = {"NOTIFY_SOCKET": f"@edged-test-{os.getpid()}", "WATCHDOG_USEC": "6000"}
        subprocess.run([sys.executable, "-c", SCRIPT, systemd.__file__], env=environment, check=True)
        assert [listener.recv(99) for _ in range(3)] == [b"WATCHDOG=1", b"WATCHDOG=1", b"STOPPING=1"]
