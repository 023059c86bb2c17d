"""Runs a command with loopback as its only network, where the system allows that.

    offline.py COMMAND ...

On Linux the script starts itself again, with `--inside`, in a new network namespace.
"""

import os
import socket
import struct
import subprocess
import sys

# From <linux/sockios.h> and <net/if.h>.
SIOCSIFFLAGS = 0x8914
IFF_UP = 0x1
IFF_RUNNING = 0x40


def can_create_network_namespace():
    if sys.platform != "linux":
        return False
    status, _ = subprocess.getstatusoutput("unshare --net true")
    return status == 0


def bring_up_loopback():
    """Do what `ip link set lo up` does. In a new namespace, loopback starts out down."""
    import fcntl  # Windows does not have it.

    request = struct.pack("16sH14x", b"lo", IFF_UP | IFF_RUNNING)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, request)


def main():
    command = sys.argv[1:]
    if command[0] == "--inside":
        bring_up_loopback()
        command = command[1:]
    elif can_create_network_namespace():
        os.execvp("unshare", ["unshare", "--net", sys.executable, __file__, "--inside", *command])
    sys.exit(subprocess.call(command))


if __name__ == "__main__":
    main()
