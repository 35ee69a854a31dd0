"""A released notebook as the blocks of a form, with a field in place of each answer cell."""

from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby

from markupsafe import Markup
from nbformat import NotebookNode

from treegrade.live.activity import Activity
from treegrade.live.forms.fields import Field
from treegrade.live.forms.preview import FormPreview, Page
from treegrade.live.forms.runner import Output
from treegrade.web import prose
from treegrade.web.graded_notebook import code, joined, plots


@dataclass
class Block:
    cell: int
    html: Markup = field(default_factory=Markup)
    fields: list[tuple[Field, list[tuple[str, Markup]]]] = field(default_factory=list)  # Each with its options.
    has_try: bool = False
    has_pictures: bool = False  # They are fetched after the page, or after a Try.


def blocks(activity: Activity, name: str) -> list[Block]:
    """The form's blocks. Empty if the activity is not a form."""
    if not (preview := activity.preview):
        return []
    page = preview.page(name)
    tried = {at for cells in preview.form.tries.values() for at in cells}
    made = (_block(activity, preview, page, at) for at in preview.form.cells if at not in tried)
    return [block for block in made if block.html or block.fields or block.has_pictures]


def _block(activity: Activity, preview: FormPreview, page: Page, at: int) -> Block:
    form, cell = preview.form, preview.form.cells[at]
    if at in form.fields:
        options = [[(str(v), _label(text)) for v, text in page.options.get(f.key, [])] for f in form.fields[at]]
        has_pictures = not form.plots.isdisjoint(form.tries.get(at, []))
        return Block(at, Markup(), list(zip(form.fields[at], options, strict=True)), at in form.tries, has_pictures)
    if cell.cell_type == "markdown":
        return Block(at, _given(activity, at, page.prose[at]))
    if at not in form.given and at not in form.plots:
        return Block(at)
    return Block(at, _source(cell) + outputs(page.outputs.get(at, [])), has_pictures=at in form.plots)


@lru_cache(maxsize=1024)
def _given(activity: Activity, at: int, markdown: str) -> Markup:
    [master] = activity.assignment.masters.values()
    if at == 0 and markdown.lstrip().startswith("# "):  # The page has the title already.
        markdown = markdown.lstrip().partition("\n")[2]
    return prose.prose(markdown, master.cells[at].get("attachments"), activity.assignment.files, tags=True)


def _label(text: str) -> Markup:
    """An option's label as HTML.

    It is read as Markdown only if it has backticks or dollars, so that a `*` or `>` stays literal.
    """
    return prose.text(text) if "`" in text or text.count("$") > 1 else Markup.escape(text)


def _source(cell: NotebookNode) -> Markup:
    if cell.metadata.get("jupyter", {}).get("source_hidden") or not cell.source.strip():
        return Markup()
    return Markup("<details><summary>Code</summary>%s</details>") % code(cell.source)


def outputs(found: list[Output]) -> Markup:
    parts: list[Markup] = []
    for is_printed, group in groupby(found, key=lambda output: output["output_type"] == "stream"):
        if not is_printed:
            parts += map(_output, group)
        elif text := "".join(joined(output.get("text")) for output in group).strip():
            parts.append(Markup('<pre class="printed">%s</pre>') % text)
    return Markup().join(parts)


def _output(output: Output) -> Markup:
    if output["output_type"] == "error":
        return Markup('<p class="notice warn">%s</p>') % (output["evalue"] or output["ename"])
    data = output.get("data", {})
    if pictures := plots({"outputs": [output]}):
        return Markup('<img class="plot" src="%s" alt="Picture drawn by the notebook">') % pictures[0]
    if rich := joined(data.get("text/html") or data.get("text/markdown")):
        return prose.prose(rich, tags=True)
    return Markup('<pre class="printed">%s</pre>') % joined(data.get("text/plain"))
