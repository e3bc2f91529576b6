"""The private attribute of `subprocess.Popen` that starting a detached process relies on."""

import ctypes
import inspect
import subprocess
import sys

from nwd_gateway.hosts.detached_process import get_process_handle


def test_popen_has_the_process_handle():
    if sys.platform != "win32":
        assert "self._handle = Handle(hp)" in inspect.getsource(subprocess.Popen)
        return
    with subprocess.Popen([sys.executable, "-c", ""]) as process:
        assert ctypes.windll.kernel32.GetProcessId(ctypes.c_void_p(get_process_handle(process))) == process.pid
