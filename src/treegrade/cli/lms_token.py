"""Gets the token for Canvas or Moodle. It is only ever held in memory."""

import os
import sys
from typing import TYPE_CHECKING

import click

from treegrade.errors import UserError

if TYPE_CHECKING:
    from treegrade.lms.api.address import Address

WHERE = {
    "Canvas": "in Canvas: Account, Settings, New Access Token",
    "Moodle": "from Moodle's Security keys page, /login/token.php or your administrator",
}


def read_token(address: "Address") -> str:
    from treegrade.lms.api.errors import TOKEN

    if token := os.environ.get(TOKEN, "").strip():
        return token
    where = WHERE[address.lms]
    try:
        prompt = f"Your token for {address.host} ({where}). It is not shown or stored"
        return str(click.prompt(prompt, hide_input=True, err=True))
    except click.Abort:
        if sys.stdin.isatty():
            raise
        raise UserError(f"{address.host} needs your token ({where}). Put it in {TOKEN}.") from None
