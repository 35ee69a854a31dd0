"""Why a student's request was not carried out."""


class NotAccepted(Exception):
    """The message is in words for the student. `status` is HTTP's."""

    def __init__(self, why: str, status: int = 400) -> None:
        super().__init__(why)
        self.status = status


class NeedsConfirmation(NotAccepted):
    """The request may be a mistake. Each of the `choices` has the words for a button, and the fields that it sends."""

    def __init__(self, question: str, choices: dict[str, dict[str, str]]) -> None:
        super().__init__(question, 409)
        self.choices = choices


class NameInUse(NotAccepted):
    """Another browser has the name, so this one needs the student's device code."""
