"""The one Jinja environment. Whatever a template prints is escaped unless it is `Markup`."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

STATIC = Path(__file__).with_name("static")


def number(value: float) -> str:
    return f"{round(value, 2):g}"


def plural(count: float, noun: str) -> str:
    return f"{number(count)} {noun}{'' if count == 1 else 's'}"


@cache
def stylesheet(name: str) -> Markup:
    return Markup((STATIC / name).read_text(encoding="utf-8"))


environment = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
environment.filters.update(number=number, plural=plural)
environment.globals.update(stylesheet=stylesheet)


def render(template: str, /, **values: Any) -> str:
    return environment.get_template(template).render(values)
