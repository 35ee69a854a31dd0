"""Giving out and withdrawing markers' links."""

from typing import Any

from flask import Blueprint, redirect, request, url_for

from treegrade.grading.gradebook.markers import MAX_NAME, add_marker, markers, withdraw_marker
from treegrade.web.access import current_access, current_course
from treegrade.web.render import render

blueprint = Blueprint("markers", __name__)


@blueprint.get("/markers")
def page() -> str:
    proxy = current_access().proxy
    start = proxy or request.host_url.rstrip("/")
    links = {name: f"{start}/review?token={token}" for name, token in markers(current_course()).items()}
    return render("desk/markers.html", links=links, proxy=proxy, max_name=MAX_NAME)


@blueprint.post("/markers")
def add() -> Any:
    add_marker(current_course(), request.form["name"])
    return redirect(url_for(".page"), 303)


@blueprint.post("/markers/withdraw")
def withdraw() -> Any:
    withdraw_marker(current_course(), request.form["name"])
    return redirect(url_for(".page"), 303)
