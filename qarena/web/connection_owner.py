"""Looks up whether a connection on loopback was made by the user who runs this process."""

import asyncio
import os
import sys
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from typing import Any

import psutil
from starlette.types import Scope
from uvicorn.protocols.http.auto import AutoHTTPProtocol

Address = tuple[str, int]


class OwnerNotingProtocol(AutoHTTPProtocol):  # type: ignore[misc, valid-type]
    """Gives the requests of a connection one shared note of its owner. A port says nothing, as anybody may reuse it."""

    def connection_made(self, transport: asyncio.Transport) -> None:
        super().connection_made(transport)
        self.app_state: dict[str, Any] = {**self.app_state, "connection": {}}


async def from_owner(scope: Scope) -> bool:
    note = scope["state"]["connection"]
    if not note.get("own"):
        note["own"] = bool(scope["client"]) and await asyncio.to_thread(is_own, scope["client"], scope["server"])
    return note["own"]


def is_own(client: Address, server: Address) -> bool:
    """False too if the client's socket cannot be found."""
    look_up = _in_kernel_tables if sys.platform == "linux" else _among_own_processes
    return look_up(client, server) or look_up(client, server)  # A list that changes while it is read can skip a line.


def _in_kernel_tables(client: Address, server: Address) -> bool:
    for table, mapped in (("tcp", False), ("tcp6", True)):
        ends = [_as_listed(client, mapped), _as_listed(server, mapped)]
        with suppress(OSError), Path("/proc/self/net", table).open(encoding="ascii") as lines:
            for fields in (line.split() for line in lines if ends[0] in line):
                # A socket that has been closed has no inode, and is listed as root's whoever made it.
                if fields[1:3] == ends and fields[9] != "0":
                    return int(fields[7]) == os.geteuid()
    return False


def _as_listed(address: Address, mapped: bool) -> str:
    """Linux writes an address as 32-bit words. An IPv6 socket reaches an IPv4 address by its mapped form."""
    host = address[0]
    packed = ip_address(f"::ffff:{host}" if mapped and ":" not in host else host).packed
    words = (int.from_bytes(packed[at : at + 4], sys.byteorder) for at in range(0, len(packed), 4))
    return f"{''.join(f'{word:08X}' for word in words)}:{address[1]:04X}"


def _among_own_processes(client: Address, server: Address) -> bool:
    user, ends = psutil.Process().username(), [_plain(client), _plain(server)]
    for process in psutil.process_iter(["username"]):
        with suppress(psutil.Error):
            connections = process.net_connections("tcp") if process.info["username"] == user else []
            if any(one.raddr and [_plain(one.laddr), _plain(one.raddr)] == ends for one in connections):
                return True
    return False


def _plain(address: Address) -> tuple[IPv4Address | IPv6Address, int]:
    host = ip_address(address[0])
    return getattr(host, "ipv4_mapped", None) or host, address[1]
