"""What HTML from a student may hold: text, tables and embedded pictures. Nothing that runs, loads or overlays."""

import html
import re
from typing import Any

import nh3
from mistune import import_plugin
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

# Parsers take quadratic time on some input. Past these limits, markup is shown as plain text.
MAX_HTML, MAX_MARKDOWN, MAX_DEPTH = 300_000, 20_000, 300

TAGS = (nh3.ALLOWED_TAGS - {"area", "map"}) | {"font", "tfoot"}
_LOOKS = r"(background-)?color|font-(weight|style|size)|text-(align|decoration)|vertical-align|(min-|max-)?width|height"
_STYLE = (
    rf"(?:\s*(?:{_LOOKS}|border[a-z-]*|padding[a-z-]*)\s*:(?:rgba?\([\d\s.,%]*\)|[\w\s#.,%-])*(?:;|(?=\}})|$))*+\s*"
)
_SELECTOR = r"\s*(?:\.dataframe|#T_\w++)(?:[\w\s.:-]|\(\w+\))*+"
# The stylesheet at the head of a pandas table, which can reach nothing but tables.
_TABLE_STYLE = re.compile(
    rf'(?:<div>\n)?(<style(?: scoped| type="text/css")?>(?:{_SELECTOR}(?:,{_SELECTOR})*+\{{{_STYLE}\}})*+\s*</style>)'
)
_VALUES = {
    "style": re.compile(_STYLE),
    # Other ids and classes would tie into Formgrader's own scripts and styles.
    "id": re.compile(r"T_\w+"),
    "class": re.compile(r"(\s*(dataframe|data|blank|index_name|(col|row)_(heading|trim)|(col|row|level)\d+)\b)*\s*"),
    # Formgrader would serve a link to one of the student's files with the instructor's rights.
    "href": re.compile(r"(https?://|mailto:|#)\S*"),
    "src": re.compile(
        r"data:image/(png|jpeg|gif|webp);base64,[\w+/=%\s]*"
        r"|(\./)?((\w|%[C-F])[\w %()-]*[/.])+(?i:png|jpe?g|gif|webp|svg)"
    ),
}
ATTRIBUTES = {
    "*": {"style", "id", "class", "title", "align", "valign", "halign"},
    "a": {"href"},
    "img": {"src", "alt", "width", "height"},
    "font": {"color", "size"},
    "ol": {"start"},
    "table": {"border"},
    "td": {"colspan", "rowspan"},
    "th": {"colspan", "rowspan", "scope"},
}
# TeX commands that make links, load code, restyle the page or define other commands.
ACTIVE_TEX = re.compile(
    r"\\(href|url|style|class|cssId|require|unicode|mmlToken|bbox|def|let|(re)?newcommand)(?![a-z])"
)
_TAG = re.compile(r"<(/?)(?!(?:br|hr|img|col)\b)([a-zA-Z]\w*+)[^<>]*>")
_PAYLOAD = re.compile(r"(?<=;base64,)[A-Za-z0-9+/=]{8,}")


def cleaner(tags: set[str], attributes: dict[str, set[str]]) -> nh3.Cleaner:
    def allow(tag: str, name: str, value: str) -> str | None:
        return value if name not in _VALUES or _VALUES[name].fullmatch(value) else None

    schemes = {"http", "https", "mailto", "data"}
    return nh3.Cleaner(tags, attributes=attributes, attribute_filter=allow, link_rel=None, url_schemes=schemes)


_CLEANER = cleaner(TAGS, ATTRIBUTES)


def clean(markup: str) -> str:
    if len(without_payloads(markup)) > MAX_HTML or _is_too_deep(markup):
        return f"<pre>{html.escape(markup)}</pre>"
    return _CLEANER.clean(markup)


def is_harmless(markup: str) -> bool:
    """Whether cleaning would change nothing but spelling."""
    if style := _TABLE_STYLE.match(markup):
        markup = markup[: style.start(1)] + markup[style.end(1) :]
    cleaned = clean(markup)
    return not ACTIVE_TEX.search(cleaned) and (cleaned == markup or _essence(cleaned) == _essence(markup))


def _essence(markup: str) -> str:
    text = html.unescape(re.sub(r"</?tbody>", "", markup)).lower()
    return re.sub(r"""[\s"']+|/(?=>)""", "", text)


def _is_too_deep(markup: str) -> bool:
    unclosed: list[str] = []
    for closes, name in _TAG.findall(markup) if markup.count("<") > MAX_DEPTH else ():
        if not closes:
            unclosed.append(name)
        elif unclosed[-1:] == [name]:
            unclosed.pop()
        if len(unclosed) > MAX_DEPTH:
            return True
    return False


def without_payloads(text: str) -> str:
    """Colab pastes pictures into the text itself."""
    return _PAYLOAD.sub("AAAA", text)


class Renderer(IPythonRenderer):
    """Formgrader's Markdown renderer, without its anchors and colours."""

    def __init__(self, attachments: Any, escape: bool = False) -> None:
        super().__init__(escape=escape, attachments=attachments, exclude_anchor_links=True)

    def block_code(self, code: str, info: str | None = None) -> str:
        return f"<pre><code>{html.escape(code)}</code></pre>\n"

    def convert(self, source: str) -> str | None:
        """HTML that is yet to be cleaned. None if the source is too long, or breaks the renderer."""
        if len(without_payloads(source)) > MAX_MARKDOWN:
            return None
        plugins = [import_plugin(name) for name in MarkdownWithMath.DEFAULT_PLUGINS if name != "task_lists"]
        try:
            return str(MarkdownWithMath(self, plugins=plugins).render(source))
        except Exception:  # A missing attachment, for one.
            return None
