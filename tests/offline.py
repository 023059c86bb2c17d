"""Runs a command with loopback as its only network, where the system allows that."""

import os
import socket
import struct
import subprocess
import sys

SIOCSIFFLAGS, UP_AND_RUNNING = 0x8914, 0x41

command = sys.argv[1:]
if command[0] == "--inside":
    import fcntl

    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH14x", b"lo", UP_AND_RUNNING))
    command = command[1:]
elif sys.platform == "linux" and subprocess.getstatusoutput("unshare --net true")[0] == 0:
    os.execvp("unshare", ["unshare", "--net", sys.executable, __file__, "--inside", *command])
sys.exit(subprocess.call(command))
