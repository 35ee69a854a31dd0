// The marking page: its keys and buttons, and fetching more answers as the marker goes.

import { adopt, all, around, cardOf, cards, counts, current, events, hint, idsOf, make, moveOn, one, page, plural } from "./cards.js";
import { redraw, select, selectSimilar, targets, visit } from "./cards.js";
import { fieldKey, finish, give, numberKey, openNumber } from "./fields.js";
import { editLine, LINE_KEYS, toggleLine } from "./rubric.js";
import { ask, askAssignment, change, enqueue, leave, refresh, report, setRubric, undo } from "./saving.js";

const AHEAD = 2; // Cards left when the next ones are fetched.
let isLoading = false;

function takeBatch(within, batch) {
  Object.assign(counts, { more: batch.more, withOthers: batch.withOthers ?? 0 });
  setRubric(batch.rubric);
  return adopt(within, batch);
}

function loadMore(takeOver = false) {
  if (isLoading) return;
  isLoading = true;
  enqueue(async () => {
    const batch = await ask("cards", { shown: idsOf(cards()), take_over: takeOver });
    const holder = make("div", { innerHTML: batch.html });
    const [first] = takeBatch(holder, batch);
    one("#cards").append(...holder.children);
    if (first && !current) visit(first);
  })
    .catch((error) => {
      counts.more = false;
      if (!one("#problems p")) report(`No more answers could be fetched. ${error.message}`);
    })
    .finally(() => {
      isLoading = false;
      redraw();
    });
}

events.addEventListener("visit", () => {
  const ahead = page.view === "todo" ? cards().filter((card) => card.isOpen) : cards().slice(cards().indexOf(current));
  // At the end, ask once more: another marker may have left some.
  if (current ? counts.more && ahead.length <= AHEAD : cards().length) loadMore();
});

events.addEventListener("draw", () => {
  const empty = cards().length ? "That is all" : "There are none";
  const waiting = counts.left - counts.withOthers;
  const todo = waiting > 0 ? `${plural(waiting, "answer")} left for you` : "Nothing is left for you in this question";
  one("#end h2").textContent = counts.more ? "More answers are coming" : page.view === "todo" ? todo : empty;
  one("#with-others").hidden = one("[data-do=takeOver]").hidden = !counts.withOthers || counts.more;
  one("#with-others span").textContent = `Other markers have ${counts.withOthers} open.`;
  const onPage = idsOf(cards().filter((card) => card.isLeft)).length;
  one("#end [data-do=more]").hidden = !counts.more && !(page.view === "todo" && counts.left > onPage);
  for (const button of all("[data-do=next]")) button.classList.toggle("primary", waiting <= 0);
});

function step(by) {
  const list = cards();
  const at = current ? list.indexOf(current) + by : by < 0 ? list.length - 1 : list.length;
  if (at >= 0) visit(list[at]);
}

function goOn(some) {
  if (some.every((card) => card.isOpen)) hint("This answer has no mark yet. To skip it, press j.");
  else moveOn(some);
}

function nextQuestion() {
  const links = all(".questions a");
  const at = links.indexOf(one(".questions [aria-current]"));
  const next = [...links.slice(at + 1), ...links.slice(0, Math.max(at, 0))].find((link) => Number(link.dataset.left));
  leave(next?.href ?? one(".site [aria-current]").href);
}

function flag(some) {
  if (some.every((card) => card.state.flag)) return void change(some, { flag: "" });
  const [dialog, form] = [one("#flag-dialog"), one("#flag-dialog form")];
  form.reset();
  form.onsubmit = (event) => {
    event.preventDefault();
    dialog.close();
    change(some, { flag: form.elements.note.value.trim() || "Please look at this." });
    finish(some);
  };
  dialog.showModal();
}

function listMembers(details) {
  const card = cardOf(details);
  const rows = Object.entries(JSON.parse(details.dataset.wordings)).map(([id, text]) => {
    const takeOut = () =>
      enqueue(async () => visit((await refresh([[id], card.ids.filter((other) => other !== id)]))[0])).catch((error) => report(error.message));
    const link = make("a", { href: `${page.address}/notebook/${id}`, target: "_blank" }, "Notebook");
    return make("li", {}, make("button", { type: "button", className: "small", onclick: takeOut }, "Take out"), make("span", {}, text), link);
  });
  one("ol", details).replaceChildren(...rows);
}

function openMembers() {
  const details = one(".members", current.element);
  if (!details) return;
  listMembers(details);
  details.open = true;
  one("button", details).focus();
}

async function credit() {
  const dialog = one("#credit-dialog");
  dialog.innerHTML = (await enqueue(() => askAssignment("credit"))).html;
  one("form", dialog).onsubmit = (event) => {
    event.preventDefault();
    const questions = new FormData(event.target).getAll("question");
    enqueue(() => askAssignment("credit", { questions })).then(
      ({ credited }) => leave(page.assignment, `Credited ${plural(credited, "answer")}. Undo takes that back.`),
      (error) => Object.assign(one("[role=alert]", dialog), { hidden: false, textContent: `Not saved. ${error.message}` }),
    );
  };
  dialog.showModal();
}

// These act on the selection or the current card.
const MARKING_KEYS = {
  f: (some) => give(some, page.points),
  h: (some) => give(some, page.points / 2),
  m: (some) => openNumber(some),
  c: (some) => (some.includes(current) ? current : some[0]).comment.focus(),
  "!": flag,
  Enter: goOn,
  x: () => current && select([current], !current.box.checked),
  s: () => current && selectSimilar(current.element),
  "-": () => current && openMembers(),
};
const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  u: undo,
  n: nextQuestion,
  "+": () => editLine(null),
  "=": () => editLine(null),
  "?": () => one("#keys-dialog").showModal(),
  Escape: () => select(cards(), false),
};

function isOutOfSight(card) {
  const { top, bottom } = card.element.getBoundingClientRect();
  return bottom < 0 || top > one(".bar").getBoundingClientRect().top;
}

/** Returns whether the key is one of ours. */
function press(key, withShift) {
  const line = key.length === 1 ? LINE_KEYS.indexOf(key) : -1;
  const marks = /^[\dfh]$/.test(key) || (line >= 0 && !withShift);
  if (marks && targets().length && targets().every(isOutOfSight)) {
    visit(targets()[0]);
    hint("Not marked: this answer was out of sight. Press the key again.");
  } else if (numberKey(key)) return true;
  else if (line >= 0) (withShift ? editLine : toggleLine)(line);
  else if (Object.hasOwn(KEYS, key)) KEYS[key]();
  else if (Object.hasOwn(MARKING_KEYS, key) && targets().length) MARKING_KEYS[key](targets());
  else return false;
  return true;
}

document.addEventListener("keydown", (event) => {
  const { target } = event;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key; // Caps Lock changes nothing.
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || key === "Shift" || one("dialog[open]")) return;
  if (target.matches("textarea, .number")) return fieldKey(event);
  if ((key === "Enter" && target.matches("a, button, summary")) || (event.repeat && key !== "j" && key !== "k")) return;
  hint("");
  if (press(key, event.shiftKey)) event.preventDefault();
});

const BUTTONS = {
  full: () => targets().length && give(targets(), page.points),
  add: KEYS["+"],
  reason: () => editLine("reason"),
  similar: selectSimilar,
  flag: (button) => flag(around(cardOf(button))),
  credit: () => credit().catch((error) => report(error.message)),
  more: () => (counts.more ? loadMore() : leave(page.address)),
  takeOver: () => loadMore(true),
  keys: KEYS["?"],
  undo,
  next: nextQuestion,
  close: (button) => button.closest("dialog").close(),
};

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button) return;
  // After the mouse, Enter should go on and not press the button again.
  if (event.detail && !button.closest("dialog")) current?.element.focus({ preventScroll: true });
  const { give: marks, line, edit, do: action } = button.dataset;
  if (marks) give(around(cardOf(button)), Number(marks), { stay: true });
  else if (line) toggleLine(Number(line));
  else if (edit) editLine(Number(edit));
  else if (action) BUTTONS[action](button);
});

const list = one("#cards");
for (const type of ["focusin", "click"]) {
  // Safari gives a clicked button no focus.
  list.addEventListener(type, ({ target }) => cardOf(target) && cardOf(target) !== current && visit(cardOf(target), { focus: false }), true);
}
list.addEventListener("change", ({ target }) => target.matches("[type=checkbox]") && select([], false));
list.addEventListener("toggle", ({ target }) => target.open && target.matches(".members:not(:has(li))") && listMembers(target), true);
addEventListener("scroll", () => counts.more && one("#end").getBoundingClientRect().top < innerHeight && loadMore(), { passive: true });
addEventListener("pageshow", (event) => event.persisted && location.reload());

const [first] = takeBatch(list, JSON.parse(one(".marking").dataset.batch));
visit(first, { focus: false });
(first?.element ?? one("#end")).focus({ preventScroll: true });
hint(sessionStorage.treegradeHint ?? "");
sessionStorage.removeItem("treegradeHint");
