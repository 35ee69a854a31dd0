"""What can go wrong with an LMS. Each message is one line for the instructor, and never holds the token."""

from treegrade.errors import UserError
from treegrade.lms.api.address import Address

TOKEN = "TREEGRADE_LMS_TOKEN"


class Rejected(UserError):
    """The LMS refused this one request. Others may still work."""


class Outage(UserError):
    """The LMS did not answer, even when asked again. A later run may work."""


class Unconfirmed(Outage):
    """A change may or may not have been made, and it is not safe to repeat without looking."""


def bad_token(address: Address) -> UserError:
    return UserError(
        f"{address.host} does not accept the token: it is mistyped, expired or for another site. "
        f"Get a new one from {address.lms}, and type it or put it in {TOKEN}."
    )


def not_allowed(address: Address) -> Rejected:
    return Rejected(f"The token may not grade {address.url}. Use that of a teacher of the course, not a student's.")


def not_found(address: Address) -> Rejected:
    return Rejected(f"{address.lms} has no assignment at {address.url}. Open it, and copy the browser's address.")


def not_an_lms(address: Address) -> UserError:
    return UserError(
        f"{address.host} does not answer as {address.lms} does. Check the address, and ask your administrator "
        "whether its web services are on."
    )
