"""Codes that students copy from a screen."""

import secrets

# Consonants spell no words. There are too many codes to guess one, so wrong guesses need no limit.
LETTERS = "BCDFGHJKLMNPRSTVWXZ"
JOIN_LENGTH, SHORT_LENGTH = 8, 6


def new_code(length: int = SHORT_LENGTH) -> str:
    return "".join(secrets.choice(LETTERS) for _ in range(length))


def spaced(code: str) -> str:
    return f"{code[: len(code) // 2]} {code[len(code) // 2 :]}"


def matches(typed: str, code: str) -> bool:
    letters = "".join(filter(str.isalpha, typed)).upper()
    return secrets.compare_digest(letters.encode(), code.encode())
