"""The calls of Windows that Python lacks. It is imported only there."""

import ctypes
import struct
import sys
from ctypes import wintypes

assert sys.platform == "win32"

CREATE_SUSPENDED = 0x4

_GENERIC_READ = 0x80000000
_OPEN_EXISTING = 3
_SHARING_VIOLATION = 32
_SET_QUOTA_AND_TERMINATE = 0x101
_EXTENDED_LIMITS = 9
# JOBOBJECT_EXTENDED_LIMIT_INFORMATION, with only JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE set.
_KILL_ON_CLOSE = struct.pack("16xI124x" if sys.maxsize > 2**32 else "16xI92x", 0x2000)

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateFileW.restype = ctypes.c_ssize_t
_kernel.CreateJobObjectW.restype = ctypes.c_ssize_t
_kernel.OpenProcess.restype = ctypes.c_ssize_t


class Job:
    """A process and all that it starts. They end when the job is closed, or when we do."""

    def __init__(self, pid: int) -> None:
        self._handle = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None))
        _kernel.SetInformationJobObject(
            self._handle, _EXTENDED_LIMITS, _KILL_ON_CLOSE, len(_KILL_ON_CLOSE)
        )
        process = wintypes.HANDLE(_kernel.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, pid))
        # If this is refused, the supervisor still ends the descendants that it can trace.
        _kernel.AssignProcessToJobObject(self._handle, process)
        _kernel.CloseHandle(process)

    def close(self) -> None:
        _kernel.CloseHandle(self._handle)
        self._handle = wintypes.HANDLE()


def is_open_elsewhere(path: str) -> bool:
    """Python reports this as it does a lack of rights, so the file is asked for unshared."""
    access = wintypes.DWORD(_GENERIC_READ)
    handle = _kernel.CreateFileW(path, access, 0, None, _OPEN_EXISTING, 0, None)
    if handle == -1:
        return ctypes.get_last_error() == _SHARING_VIOLATION
    _kernel.CloseHandle(wintypes.HANDLE(handle))
    return False
