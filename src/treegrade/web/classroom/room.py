"""The address at which the room can reach this computer."""

import ipaddress
import socket

import psutil

from treegrade.errors import UserError

# Containers, virtual machines and VPNs, which a student's laptop cannot reach.
VIRTUAL = (
    "docker",
    "br-",
    "veth",
    "virbr",
    "vmnet",
    "vmware",
    "vbox",
    "virtualbox",
    "tun",
    "utun",
    "tap",
    "wg",
    "tail",
)


def addresses() -> list[str]:
    """This computer's own, the likeliest first. Nothing is sent to find them."""
    working = {name for name, status in psutil.net_if_stats().items() if status.isup}
    found = [
        (name.lower().startswith(VIRTUAL), each.address)
        for name, own in psutil.net_if_addrs().items()
        for each in own
        if name in working and each.family == socket.AF_INET
        if not ((address := ipaddress.ip_address(each.address)).is_loopback or address.is_link_local)
    ]
    if not found:
        raise UserError("This computer is on no network. Join the room's Wi-Fi, then start again.")
    return [address for _, address in sorted(found, key=lambda pair: pair[0])]
