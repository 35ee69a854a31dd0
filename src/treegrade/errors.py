"""The two ways in which a job can stop short."""


class UserError(Exception):
    """Something the instructor can put right. One line: the file, the cause and the next step."""


class Held(Exception):
    """One submission cannot be scored, so it waits for the instructor. The message says why."""
