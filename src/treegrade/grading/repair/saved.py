"""The run that a student saved with their notebook. It may be stale or edited, so it never earns a mark."""

import re
from collections.abc import Iterable
from typing import Any

from treegrade.grading.repair.metadata import CellRun

MAX_TEXT = 3000
RASTERS = ("image/png", "image/jpeg", "image/gif")
_COLOURS = re.compile(r"\x1b\[[\d;]*[A-Za-z]")


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def text_of(value: Any) -> str:
    """Notebook files keep text as a string, or as a list of lines."""
    parts = value if isinstance(value, list) else [value]
    return "".join(part for part in parts if isinstance(part, str)).encode(errors="replace").decode()


def _outputs(cell: dict[str, Any]) -> list[dict[str, Any]]:
    outputs = cell.get("outputs")
    return [mapping(output) for output in outputs] if isinstance(outputs, list) else []


def saved_run(cell: dict[str, Any]) -> CellRun | None:
    """The cell's saved run, or None if it was not run.

    Colab drops the execution counts of an earlier session, but keeps other traces.
    """
    outputs = _outputs(cell)
    ran = outputs or cell.get("execution_count") or mapping(cell.get("metadata")).get("executionInfo")
    run = summary(outputs) if ran else None
    if run and isinstance(count := cell.get("execution_count"), int):
        run["count"] = count
    return run


def summary(outputs: Iterable[dict[str, Any]]) -> CellRun:
    """A cell's outputs as text. Warnings, plots and widgets are left out, as they differ between machines."""
    run = CellRun(error="", message="", text="")
    for output in outputs:
        data = mapping(output.get("data"))
        if output.get("output_type") == "error" and not run["error"]:
            run["error"], run["message"] = (
                text_of(output.get("ename"))[:100] or "Error",
                text_of(output.get("evalue"))[:300],
            )
        elif output.get("name") == "stdout":
            run["text"] += text_of(output.get("text"))[: MAX_TEXT - len(run["text"])]
        elif data and not any(mime.startswith(("image/", "application/vnd.jupyter")) for mime in data):
            run["text"] += f"{text_of(data.get('text/plain'))}\n"[: MAX_TEXT - len(run["text"])]
    run["text"] = _COLOURS.sub("", run["text"])
    return run


def saved_pictures(cell: dict[str, Any]) -> list[dict[str, Any]]:
    """Each plot's data, by media type."""
    bundles = (mapping(output.get("data")) for output in _outputs(cell))
    return [{mime: text_of(data[mime])} for data in bundles for mime in RASTERS if mime in data]
