import copy
import re

import nbformat
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import markdown2html_mistune
from nbformat import v4

from treegrade.grading.course.master import Master
from treegrade.grading.marking import markup
from treegrade.grading.marking.sanitize import sanitize

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
RUN = "window.ran=1"
ACTIVE_HTML = [
    f"<script>{RUN}</script>",
    f"<img src=x onerror='{RUN}'>",
    f"<svg onload='{RUN}'>",
    f"<iframe srcdoc='<script>parent.{RUN}</script>'></iframe>",
    f'<a href="javascript:{RUN}">x</a>',
    f'<a href="files/javascript:{RUN}">x</a>',
    '<a href="notes.html">my own page</a>',
    '<img src="http://127.0.0.1:1/seen.png">',
    '<img src="../../../logout.png">',
    "<style>body { display: none }</style>",
    "<style scoped>.dataframe th, body { color: red }</style>",
    '<div style="position: fixed">x</div>',
    '<div class="modal-backdrop">x</div>',
    '<input id="why" class="score" value="5">',
    '<meta http-equiv="refresh" content="0;url=notes.html">',
    f"<math><mtext><table><mglyph><style><img src=x onerror={RUN}>",
    f"<div onclick={RUN} ",
    "</div></div></div><!--",
]
ACTIVE_MARKDOWN = [
    f"[x](javascript:{RUN})",
    f"[x][1]\n\n[1]: javascript:{RUN}",
    "![x](http://127.0.0.1:1/seen.png)",
    "![x](attachment:missing.png)",
    f"```\n````\n<script>{RUN}</script>\n````\n<script>{RUN}</script>",
    f"$$\n\n$$ <script>{RUN}</script>",
]
FRAME = pd.DataFrame({"a<b": [1.5, None], "é": ['x & "y"', "<script>"]})


def shown(data, metadata=None):
    return v4.new_code_cell(outputs=[v4.new_output("display_data", data, metadata=metadata or {})])


def sanitized(*cells, given=()):
    notebook = v4.new_notebook(cells=copy.deepcopy(list(cells)))
    sanitize(notebook, Master("hw", v4.new_notebook(cells=list(given)), {}, {}, {}))
    return notebook


@pytest.mark.parametrize(
    "cell",
    [
        shown({"image/png": PIXEL, "text/plain": "<Figure>"}, {"image/png": {"width": 4}, "needs_background": "light"}),
        shown({"image/svg+xml": '<svg xmlns="http://www.w3.org/2000/svg"><use xlink:href="#a"/></svg>'}),
        shown({"text/html": FRAME._repr_html_(), "text/plain": "table"}),
        shown({"text/html": FRAME.groupby(["é", "a<b"]).agg({"é": ["min", "max"]})._repr_html_()}),
        shown({"text/html": pd.DataFrame(0, range(99), range(99))._repr_html_()}),
        shown({"text/html": pd.DataFrame([[1, 2], [3, 4]]).style.background_gradient()._repr_html_()}),
        shown({"text/html": "<b>bold</b><br/><font color='red'>red</font>", "application/json": {"a": 1}}),
        shown({"text/latex": r"$\frac{1}{2} < x$", "text/markdown": "**a** < b"}),
        v4.new_markdown_cell("If $x<y$ and `a<b>c`, see [this](https://example.org/?a=1&b=2).<br>\n\n- [ ] R&D"),
        v4.new_markdown_cell("| a | b |\n|:--|--:|\n| 1 < 2 | ![tree](my_tree.png) |\n\n```python\nif a<b: c\n```"),
        v4.new_markdown_cell("![a](attachment:a.png)", attachments={"a.png": {"image/png": PIXEL}}),
        v4.new_markdown_cell(f"![pasted](data:image/png;base64,{'A' * 100_000})"),
        v4.new_raw_cell("plain words"),
    ],
)
def test_what_is_harmless_is_left_as_it_is(cell):
    assert sanitized(cell).cells == [cell]


def test_the_instructors_own_html_is_kept():
    prose = v4.new_markdown_cell('<div class="alert">Read this</div>')
    assert sanitized(prose, given=[prose]).cells == [prose]


@pytest.mark.parametrize("source", [*ACTIVE_HTML, *ACTIVE_MARKDOWN, r"$\href{notes.html}{x}$", "<b>" * 9000])
def test_an_answer_with_active_markup_can_still_be_read_in_full(source):
    [cell] = sanitized(v4.new_markdown_cell(source)).cells
    assert re.fullmatch(rf"(`{{3,}})\n{re.escape(source)}\n\1", cell.source)


def test_a_diagram_that_needs_its_scripts_gives_way_to_its_text():
    diagram = shown({"text/html": "<style>p {}</style><p>Tree<script>1</script>", "text/plain": "Tree()"})
    assert sanitized(diagram).cells[0].outputs[0].data == {"text/plain": "Tree()"}


def test_deep_nesting_is_shown_as_text():
    assert markup.clean("<div>" * 50_000).startswith("<pre>&lt;div&gt;")


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*ACTIVE_HTML, *ACTIVE_MARKDOWN, "`", "\n", "\n\n", "$", '"', "<b>", "    ", "# "])))
def test_no_mixture_of_markup_survives_nbconvert(pieces):
    [cell] = sanitized(v4.new_markdown_cell("".join(pieces))).cells
    tags = re.findall(r"<[^<>]*", markdown2html_mistune(cell.source))
    assert not [tag for tag in tags if re.search(r"^<(script|style|iframe|meta|svg|input)|\son\w+=|=.javascript:", tag)]


def test_nothing_runs_or_loads_in_nbconverts_page(page):
    cells = [v4.new_markdown_cell(source) for source in ACTIVE_HTML + ACTIVE_MARKDOWN]
    cells += [v4.new_raw_cell(source) for source in ACTIVE_HTML]
    cells += [shown({mime: source}) for source in ACTIVE_HTML for mime in ("text/html", "text/markdown", "text/latex")]
    cells += [
        shown({"application/javascript": RUN}),
        shown({"image/svg+xml": f'<svg xmlns="http://www.w3.org/2000/svg" onload="{RUN}"/>'}),
        shown({"application/vnd.jupyter.widget-view+json": {}}),
        shown({"text/html": "<b>x</b>"}, {"text/html": {"isolated": True}}),
        shown({"image/png": f'" onerror="{RUN}'}),
        shown({"image/png": PIXEL}, {"filenames": {"image/png": "notes.png"}, "width": f'" onload="{RUN}'}),
        shown({"image/png": PIXEL}, {"image/png": 3}),
    ]
    notebook = sanitized(*cells, v4.new_markdown_cell("The end"))
    nbformat.validate(notebook)
    body, _ = HTMLExporter(template_name="classic", template_file="base.html.j2").from_notebook_node(notebook)
    page.route("**/*", lambda route: route.abort())
    page.set_content(body)
    assert page.evaluate("window.ran") is None
    active = "script, style, iframe, meta, input, svg, [href], [style], [onerror], [onload], .modal-backdrop"
    assert page.locator(f"{active}, img[src]:not([src^='data:'])").count() == 0
    assert page.locator("body > .cell").last.inner_text().strip() == "The end"
