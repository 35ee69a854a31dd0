"""Fixtures for tests that use the product as a person would: Chromium, and a JupyterLab on loopback."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
]
PATIENCE = 120  # Seconds. Only a failing test waits this long.


@pytest.fixture
def page():
    """A Playwright page in a fresh headless Chromium."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM)
        tab = browser.new_page(viewport={"width": 1280, "height": 1000})
        tab.set_default_timeout(PATIENCE * 1000)
        yield tab
        browser.close()


@pytest.fixture
def jupyter_lab(tmp_path_factory):
    """Call it with a folder to serve. It returns `http://127.0.0.1:PORT/lab?token=...`."""
    servers = []

    def start(folder):
        home, token = tmp_path_factory.mktemp("jupyter"), secrets.token_hex(16)
        command = [
            *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"),
            "--port=0",
            f"--IdentityProvider.token={token}",
            # Each of these would otherwise reach for the internet.
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--LabApp.extension_manager=readonly",
        ]
        private = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
        environment = os.environ | {name: str(home / name) for name in private}
        environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        # Without this, an offer of Jupyter's news covers a corner of the page.
        settings = home / "JUPYTER_CONFIG_DIR/lab/user-settings/@jupyterlab/apputils-extension"
        settings.mkdir(parents=True)
        (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
        log = home / "server.log"
        with log.open("w") as output:
            server = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)
        servers.append(server)
        deadline = time.monotonic() + PATIENCE
        while "is running at" not in log.read_text():
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        (announcement,) = (home / "JUPYTER_RUNTIME_DIR").glob("jpserver-*.json")
        return f"http://127.0.0.1:{json.loads(announcement.read_text())['port']}/lab?token={token}"

    yield start
    for server in servers:
        server.terminate()
        server.wait(PATIENCE)


def signed_in_client(app, token=None):
    """A Flask test client for the instructor, or for the marker whose link has `token`."""
    client = app.test_client()
    client.get("/course", query_string={"token": token or app.config["ACCESS"].token})
    return client
