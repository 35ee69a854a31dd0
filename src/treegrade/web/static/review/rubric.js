// The rubric beside the answers: giving a line, and adding or editing one.

import { all, cards, current, events, hint, idsOf, keepSelection, make, number, one, page, targets } from "./cards.js";
import { parseMark } from "./fields.js";
import { ask, change, enqueue, followRubric, rubric } from "./saving.js";

// A line's key follows from its position, which never changes.
export const LINE_KEYS = "qwertyiopadgzvbl";
const dialog = one("#line-dialog");
const form = one("form", dialog);
let drawn = null;
let editing = null; // The `position` of the line in the dialog, and what it `was`.

const mayEdit = (line) => page.isInstructor || line.author === page.user;
const exists = (position) => rubric.lines[position] && !rubric.lines[position].removed;
const allHave = (some, position) => some.length > 0 && some.every((card) => card.state.lines.includes(position));

export function toggleLine(position) {
  const some = targets();
  if (!some.length || !exists(position)) return;
  change(some, () => (allHave(some, position) ? { remove_line: position } : { add_line: position }));
  keepSelection();
  hint("Enter goes on to the next answer.");
}

function lineItem(line, position) {
  const cost = line.deduction ? `−${number(line.deduction)}` : line.deduction === 0 ? number(page.points) : "note";
  const tone = line.deduction ? "bad" : line.deduction === 0 ? "good" : "";
  const give = make(
    "button",
    { type: "button", className: "line" },
    make("kbd", {}, LINE_KEYS[position] ?? " "),
    make("b", { className: `badge ${tone}` }, cost),
    make("span", { className: "prose", innerHTML: line.html }),
  );
  const edit = make("button", { type: "button", className: "edit", ariaLabel: `Edit the line: ${line.text}` }, "Edit");
  give.dataset.line = edit.dataset.edit = position;
  return make("li", {}, give, ...(mayEdit(line) ? [edit] : []));
}

events.addEventListener("draw", () => {
  if (JSON.stringify(rubric) !== drawn) {
    drawn = JSON.stringify(rubric);
    one("#lines").replaceChildren(...rubric.lines.flatMap((line, position) => (line.removed ? [] : lineItem(line, position))));
    one("#reason .prose").innerHTML = rubric.reasonHtml || "<p>The student reads your comment or, without one, only that the answer fell short.</p>";
  }
  const some = targets();
  for (const button of all("[data-line]")) button.ariaPressed = allHave(some, Number(button.dataset.line));
});

/** `position` is a line's, "reason" for what is said when no line explains a lost mark, or null for a new line. */
export function editLine(position) {
  const kind = position === null ? "new" : position === "reason" ? "reason" : "old";
  if (kind === "old" && !exists(position)) return;
  const { text, deduction = null } = rubric.lines[position] ?? { text: kind === "new" ? (current?.comment.value ?? "") : rubric.reason };
  if (kind === "old" && !mayEdit(rubric.lines[position])) return void hint("Only the instructor, or whoever added a line, can change it.");
  editing = { position, was: [text, deduction] };
  one("h2", dialog).textContent = { new: "Add a rubric line", old: "Edit a rubric line", reason: "If marks are lost with no line" }[kind];
  for (const part of all("[data-for]", dialog)) part.hidden = ![kind, kind !== "reason" && "line"].includes(part.dataset.for);
  one("a", dialog).href = `${page.address}?line=${position}`;
  one("[role=alert]", dialog).hidden = true;
  Object.assign(form.elements.text, { value: text });
  Object.assign(form.elements.deduction, { value: deduction ?? "" });
  dialog.showModal();
}

form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || !event.target.matches("textarea")) return;
  event.preventDefault();
  form.requestSubmit();
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (form.ariaBusy) return;
  const [text, typed] = [form.elements.text.value.trim(), form.elements.deduction.value.replace(/^\s*[-−]/, "").trim()];
  const body = { ...editing, text, deduction: typed ? parseMark(typed) : null, removed: event.submitter?.name === "remove" };
  form.ariaBusy = "true";
  try {
    if (Number.isNaN(body.deduction)) throw new Error("Give the marks off as a number, such as 0.5.");
    await enqueue(async () => followRubric(await ask("rubric", { ...body, shown: idsOf(cards()) })));
    dialog.close();
    if (body.position === null && form.elements.give.checked) giveNewLine(text);
  } catch (error) {
    Object.assign(one("[role=alert]", dialog), { hidden: false, textContent: `Not saved. ${error.message}` });
    if (error.status === 409) enqueue(followRubric).catch(() => {});
  }
  form.ariaBusy = null;
});

/** A comment that became the line would otherwise reach the student twice. */
function giveNewLine(text) {
  const said = targets().filter((card) => card.state.comment === text);
  if (said.length) change(said, { comment: "" });
  toggleLine(rubric.lines.findLastIndex((line) => line.text === text));
}
