"""`--room`, through a real socket, inside a network that only this test can see."""

import json
import re
import shutil
import socket
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from treegrade.errors import UserError
from treegrade.web.classroom import room as network

ADDRESS = "192.0.2.1"  # Reserved for examples. It exists only in the test's own network namespace.
NETWORK = f"""
ip link set lo up
ip link add name wlan0 type veth peer name wlan1
ip address add {ADDRESS}/24 dev wlan0
ip link set wlan0 up
ip link set wlan1 up
"""


def in_own_network(*command, **options):
    prefix = ["unshare", "--net", "--map-root-user", "sh", "-ec", f'{NETWORK}exec "$@"', "sh"]
    return subprocess.run([*prefix, *command], capture_output=True, text=True, timeout=300, **options)


def visit():
    """Runs inside the namespace, and prints what a phone and the instructor got."""
    import requests

    def browser():
        session = requests.Session()
        session.trust_env = False  # No proxy.
        return session

    seen, home = {}, f"http://{ADDRESS}:8350"
    for options in ([], ["--room"]):
        command = [sys.executable, "-m", "treegrade", "live", "ps", *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                said = "".join(server.stdout.readline() for _ in range(4))
                code, token = re.search(r"join code (\w+).*token=(\S+)", said, re.DOTALL).groups()
                phone, instructor = browser(), browser()
                seen["said"], seen["joined"] = said, phone.get(home, params={"code": code}).status_code
                phone.post(f"{home}/class/sign-in", {"name": "Ada"})
                fields = {"made_for": "Ada", "club.club": "putter"}
                seen["receipt"] = phone.post(f"{home}/class/ps/answers", fields).json()
                phone.cookies.set("treegrade-8350", token)
                private = [
                    "/board",
                    "/desk",
                    f"/desk?token={token}",
                    "/desk/ps/answers",
                    "/course",
                    "/students",
                    "/review",
                ]
                seen["room"] = [phone.get(home + path).status_code for path in private]
                seen["room"] += [phone.post(home + path).status_code for path in ("/board/next", "/desk/ps/close")]
                seen["desk"] = instructor.get(f"http://127.0.0.1:8350/desk?token={token}").status_code
            except requests.ConnectionError:
                seen["unreachable with"] = options
            finally:
                server.terminate()
                server.communicate()
    print(json.dumps(seen | visit_by_name(browser(), home)))


def visit_by_name(phone, home):
    command = [sys.executable, "-m", "treegrade", "live", "ps", "--room", "--address", "teacher.example"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            shown = re.search(r"http://\S+", server.stdout.readline() + server.stdout.readline())[0]
            hosts = ("teacher.example:8350", "other.example:8350")
            return {"by name": [shown, *(phone.get(home, headers={"Host": host}).status_code for host in hosts)]}
        finally:
            server.terminate()
            server.communicate()


def test_the_room_reaches_the_students_page_and_nothing_else(ticket):
    if not (shutil.which("unshare") and shutil.which("ip")) or in_own_network("true").returncode:
        pytest.skip("A network namespace cannot be made here")
    done = in_own_network(sys.executable, __file__, cwd=ticket.root)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert f"Students:  http://{ADDRESS}:8350" in seen.pop("said")
    assert seen.pop("by name") == ["http://teacher.example:8350", 200, 400]
    assert seen == {"unreachable with": [], "joined": 200, "receipt": {"receipt": 1}, "room": [403] * 9, "desk": 200}
    assert ticket.results()["ada"].automatic == 3


def test_the_address_for_the_room_is_a_real_network(monkeypatch):
    own = {"lo": "127.0.0.1", "docker0": "192.0.2.1", "eth0": "192.0.2.2", "wlan0": "192.0.2.3"}
    cards = {name: [SimpleNamespace(family=socket.AF_INET, address=address)] for name, address in own.items()}
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: cards)
    monkeypatch.setattr(psutil, "net_if_stats", lambda: {name: SimpleNamespace(isup=name != "eth0") for name in own})
    assert network.addresses() == ["192.0.2.3", "192.0.2.1"]
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: {"lo": cards["lo"]})
    with pytest.raises(UserError, match="no network"):
        network.addresses()


if __name__ == "__main__" and ADDRESS in network.addresses():
    visit()
