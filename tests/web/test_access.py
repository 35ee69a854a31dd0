import subprocess
import sys

import pytest
import requests
from browser import signed_in_client
from flask import Blueprint

from treegrade.errors import UserError
from treegrade.grading.gradebook.markers import add_marker, withdraw_marker
from treegrade.web.access import Access, for_markers, proxy_origin, public, signed_in
from treegrade.web.app import create_app, running

PROXY = "https://marks.example.edu"
FORWARDED = {"X-Forwarded-For": "192.0.2.7", "X-Forwarded-Proto": "https"}


@pytest.fixture
def classroom():
    pages = Blueprint("pages", __name__)
    pages.add_url_rule("/", "anyone", public(lambda: "welcome"))
    pages.add_url_rule("/who", "who", for_markers(lambda: signed_in().name), methods=["GET", "POST"])
    return pages


def test_a_marker_sees_only_marking_until_the_link_is_withdrawn(sums, classroom):
    token = add_marker(sums.course, " Noor  Haddad ")
    app = create_app(sums.course, classroom=classroom)
    marker = signed_in_client(app, token)
    assert marker.get("/who").text == "Noor Haddad" and signed_in_client(app).get("/who").text == "Instructor"
    assert marker.get("/course").status_code == marker.post("/markers", data={"name": "Me"}).status_code == 403
    assert signed_in_client(create_app(sums.course, classroom=classroom), token).get("/who").text == "Noor Haddad"
    withdraw_marker(sums.course, "Noor Haddad")
    assert marker.get("/who").status_code == marker.get(f"/who?token={token}").status_code == 403
    assert "ask the instructor for a new one" in marker.get("/who").text
    assert app.test_client().get("/who").status_code == app.test_client().get("/who?token=é").status_code == 403


@pytest.mark.parametrize("name", ["", "noor", "instructor", "x" * 61])
def test_a_marker_needs_a_name_of_their_own(sums, name):
    add_marker(sums.course, "Noor")
    with pytest.raises(UserError):
        add_marker(sums.course, name)


@pytest.mark.parametrize(
    ("proxy", "url", "peer", "headers", "status"),
    [
        ("", "http://127.0.0.1:8360", "127.0.0.1", {}, 200),
        ("", "http://localhost:9000", "127.0.0.1", {"Origin": "http://localhost:9000"}, 200),
        ("", "http://localhost:9000", "127.0.0.1", {"Origin": "http://localhost:9001"}, 403),
        ("", "http://192.0.2.1:8360", "192.0.2.7", {}, 403),
        ("", "http://127.0.0.1:8360", "192.0.2.7", {}, 403),
        ("", "http://127.0.0.1:8360", "127.0.0.1", FORWARDED, 403),
        ("", "http://marks.example.edu", "127.0.0.1", FORWARDED, 400),
        (PROXY, "http://marks.example.edu", "127.0.0.1", FORWARDED | {"Origin": PROXY}, 200),
        (PROXY, "http://127.0.0.1:8360", "127.0.0.1", FORWARDED | {"Origin": PROXY}, 200),
        (PROXY, "http://marks.example.edu", "127.0.0.1", FORWARDED | {"X-Forwarded-Proto": "http"}, 403),
        (PROXY, "http://marks.example.edu", "192.0.2.7", FORWARDED, 403),
    ],
)
def test_where_pages_with_marks_answer(graded_sums, classroom, proxy, url, peer, headers, status):
    access = Access(proxy, room_hosts=("192.0.2.1",))
    client = create_app(graded_sums.course, access, classroom).test_client()
    origin = {"base_url": url, "headers": headers, "environ_base": {"REMOTE_ADDR": peer}}
    answer = client.get(f"/who?token={access.token}", **origin)
    assert ("Secure" in answer.headers.get("Set-Cookie", "")) == (status == 200 and bool(proxy))
    assert client.post("/who", **origin).status_code == status
    assert client.get("/", **origin).status_code == (400 if status == 400 else 200)


def test_in_a_container_only_the_desks_port_is_private(graded_sums, classroom):
    access = Access(container_port=8360)
    client = create_app(graded_sums.course, access, classroom).test_client()
    for url, status in [("http://127.0.0.1:8360", 200), ("http://127.0.0.1:8350", 403), ("http://192.0.2.1:8360", 403)]:
        bridge = {"base_url": url, "environ_base": {"REMOTE_ADDR": "172.17.0.1"}}
        client.get(f"/who?token={access.token}", **bridge)
        assert client.get("/who", **bridge).status_code == status


def test_a_proxy_is_an_https_host():
    assert proxy_origin("HTTPS://Marks.example.edu:443/") == PROXY
    for address in ("http://marks.example.edu", "marks.example.edu", f"{PROXY}/desk", "https://", "https://["):
        with pytest.raises(UserError, match="https://"):
            proxy_origin(address)


def test_serving_on_a_real_port(graded_sums):
    with running(graded_sums.course, 0) as server, requests.Session() as browser:
        browser.trust_env = False
        assert browser.get(server.link("/")).url.endswith("/course")
        assert browser.get(server.link("/course"), headers=FORWARDED).status_code == 403
        with pytest.raises(UserError, match="it is taken"), running(graded_sums.course, server.port):
            pass


def test_the_command_prints_a_link_and_stops_cleanly(sums):
    command = [sys.executable, "-m", "treegrade", "desk", "--port", "0", "--no-browser"]
    with (
        subprocess.Popen(command, cwd=sums.root, stdout=subprocess.PIPE, text=True) as desk,
        requests.Session() as browser,
    ):
        try:
            browser.trust_env = False
            assert "Mark 5 answers" in browser.get(next(line.strip() for line in desk.stdout if "token=" in line)).text
        finally:
            desk.terminate()
    assert desk.returncode == 0
