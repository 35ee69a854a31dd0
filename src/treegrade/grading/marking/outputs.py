"""The outputs that a graded notebook keeps: the kernel's, up to a limit, and each verdict in words."""

import contextlib
import re
from collections.abc import Callable
from typing import Any

from nbformat import NotebookNode, from_dict

from treegrade.grading.marking.marks import AutoGrade
from treegrade.sandbox.kernel import Listener

OUTPUTS = {"stream", "display_data", "update_display_data", "execute_result", "error", "clear_output"}
COMMS = {"comm_open", "comm_msg"}
MESSAGE_COST = 2000  # Bytes charged for the smallest output, so that their number is capped too.


class OutputLimit:
    """Limits the output of one run of a notebook. A cell may use half of the limit."""

    def __init__(self, size: int) -> None:
        self.room, self.cell_room = size, size // 2

    def listener(self, keep: Callable[[dict[str, Any]], object]) -> Listener:
        """A listener for one cell, which passes `keep` the kernel's messages in Jupyter's form."""
        room, essentials = min(self.room, self.cell_room), {"error", "execute_result", "stderr"}

        def receive(kind: str, content: dict[str, Any], size: int) -> None:
            nonlocal room
            cost = max(size, MESSAGE_COST)
            # The kernel may send anything, and what is not a valid output is dropped.
            with contextlib.suppress(Exception):
                if cost <= room:
                    room, self.room = room - cost, self.room - cost
                else:  # Past the cap, only what decides a test's mark is kept, in brief.
                    essentials.remove(content["name"] if kind == "stream" else kind)
                    content = _in_brief(content)
                if kind in OUTPUTS | COMMS:
                    header = {"msg_type": kind}
                    keep({**header, "header": header, "parent_header": {"msg_id": "cell"}, "content": content})

        return receive


def _in_brief(content: dict[str, Any]) -> dict[str, Any]:
    brief = {key: str(content[key])[:200] for key in ("name", "text", "ename", "evalue") if key in content}
    value = str(content.get("data", {}).get("text/plain", ""))[:200]
    return brief | {"traceback": [], "data": {"text/plain": value}, "metadata": {}, "execution_count": None}


def picture_outputs(pictures: list[dict[str, Any]]) -> list[NotebookNode]:
    return [from_dict({"output_type": "display_data", "data": data, "metadata": {}}) for data in pictures]


def verdict_outputs(auto_grade: AutoGrade, count: int) -> list[NotebookNode]:
    """The verdict in words for Formgrader, then as the number that nbgrader reads as partial credit."""
    if auto_grade.marks is None:
        return [NotebookNode(output_type="stream", name="stderr", text="This answer waits for the instructor.\n")]
    words = re.sub(r"^\. ", "", f"{auto_grade.mistake}. {auto_grade.hint}").strip() or "Correct."
    result = {"data": {"text/plain": str(float(auto_grade.marks))}, "metadata": {}, "execution_count": count}
    return [
        from_dict({"output_type": "stream", "name": "stdout", "text": f"{words}\n"}),
        from_dict({"output_type": "execute_result", **result}),
    ]


def printed_reason(test: NotebookNode) -> str:
    """The first lines that a test printed on its way to a score."""
    if not any(output.output_type == "execute_result" for output in test.outputs):
        return ""
    printed = "".join(output.text for output in test.outputs if output.get("name") == "stdout")
    return "\n\n".join([line.strip()[:300] for line in printed.splitlines() if line.strip()][:5])
