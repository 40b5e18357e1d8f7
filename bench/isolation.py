"""Limits the benchmark to loopback, because the programs it compares with may go online."""

import ctypes
import fcntl
import os
import socket
import struct
from pathlib import Path

NEW_USER, NEW_NETWORK = 0x10000000, 0x40000000
SET_INTERFACE_FLAGS, UP = 0x8914, 1


def isolate() -> None:
    """Moves this process, and all that it starts, into a network namespace of its own."""
    user, group = os.geteuid(), os.getegid()
    if ctypes.CDLL(None, use_errno=True).unshare(NEW_NETWORK | (NEW_USER if user else 0)):
        raise OSError(ctypes.get_errno(), "peers need a network namespace, and unshare failed")
    if user:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
