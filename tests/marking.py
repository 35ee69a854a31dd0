"""Drives the marking page's requests as its script does, and reads back what Formgrader would see."""

import json
import secrets
from dataclasses import dataclass

from browser import signed_in_client
from bs4 import BeautifulSoup
from nbgrader.api import Gradebook


@dataclass
class Card:
    text: str
    versions: dict[str, str]
    state: dict


class MarkingTab:
    """One browser tab of the instructor's, or of the marker whose link has `token`."""

    def __init__(self, app, token=None, question="hw/why", assignment="ps"):
        self.client, self.tab = signed_in_client(app, token), secrets.token_hex(4)
        self.assignment, self.address = f"/review/{assignment}", f"/review/{assignment}/{question}"

    def cards(self, **query):
        page = BeautifulSoup(self.client.get(self.address, query_string=query).text, "html.parser")
        self.page_id = json.loads(page.select_one(".marking")["data-page"])["id"]
        return [
            Card(" ".join(card.get_text().split()), json.loads(card["data-versions"]), json.loads(card["data-state"]))
            for card in page.select(".answer")
        ]

    def card(self, words, view="all"):
        [card] = (card for card in self.cards(view=view) if words in card.text)
        return card

    def post(self, action, **body):
        return self.client.post(f"{self.address}/{action}", json=body | {"tab": self.tab})

    def give(self, card, **edit):
        """`card` is one that was read earlier, or words that are on it now."""
        card = self.card(card) if isinstance(card, str) else card
        reply = self.post("marks", seen=card.versions, page=getattr(self, "page_id", ""), **edit)
        if reply.status_code == 200:
            card.versions = {key: answer["version"] for key, answer in reply.json["answers"].items()}
        return reply

    def undo(self):
        return self.client.post(f"{self.assignment}/undo", json={"tab": self.tab})


def formgrader(room, student, name="why"):
    """The mark by hand, whether one is needed, and the comment."""
    with Gradebook(room.course.directory.db_url) as book:
        grade, comment = book.find_grade(name, "hw", "ps", student), book.find_comment(name, "hw", "ps", student)
        return grade.manual_score, grade.needs_manual_grade, comment.manual_comment
