// The cards on the marking page: what each shows, which is current, and which are selected.

export const one = (selector, within = document) => within.querySelector(selector);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const page = JSON.parse(one(".marking").dataset.page);
export const counts = { total: 0, marked: 0, left: 0, more: false, withOthers: 0 };
export const events = new EventTarget(); // "visit" when the current card changes, "draw" when anything does.
export const number = (value) => String(Math.round(value * 100) / 100);
export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

const byElement = new WeakMap();
export const cards = () => all(".answer").map((element) => byElement.get(element));
export const cardOf = (element) => byElement.get(element.closest(".answer"));
export const cardsWith = (ids) => cards().filter((card) => card.ids.some((id) => ids.has(id)));
export const idsOf = (some) => some.flatMap((card) => card.ids);
export let current = null;
let isSelectionMarked = false;

class Card {
  pending = 0; // Changes on their way to the server.
  problems = []; // A note for each change that was not saved.

  constructor(element) {
    this.element = element;
    this.versions = JSON.parse(element.dataset.versions);
    this.state = JSON.parse(element.dataset.state);
    this.ids = Object.keys(this.versions);
    this.box = one("[type=checkbox]", element);
    this.comment = Object.assign(one("textarea", element), { maxLength: page.maxComment });
    this.number = one(".number", element);
  }

  /** A flag moves an answer from its marker's list to the instructor's. */
  get isLeft() {
    return this.state.flag ? page.isInstructor : this.state.marks === null;
  }

  get isOpen() {
    return this.isLeft && !this.pending && !this.problems.length;
  }

  /** Takes on what the server says, by answer id. */
  update(answers) {
    this.count(-1);
    for (const id of this.ids) this.versions[id] = answers[id].version;
    this.state = answers[this.ids[0]];
    this.count(1);
    this.draw();
  }

  count(sign) {
    counts.marked += sign * this.ids.length * (this.state.marks !== null);
    counts.left += sign * this.ids.length * this.isLeft;
  }

  draw() {
    const { marks, marker, reasons, flag, flaggedBy, comment } = this.state;
    const part = (selector) => one(selector, this.element);
    const [words, tone] = this.badge();
    Object.assign(part(".state"), { textContent: words, className: `badge state ${tone}` });
    this.element.classList.toggle("unsaved", this.problems.length > 0);
    part(".marker").textContent = marker && `by ${marker === page.user ? "you" : marker}`;
    for (const button of all("[data-give]", this.element)) button.ariaPressed = Number(button.dataset.give) === marks;
    part(".reasons").replaceChildren(...reasons.map((html) => make("li", { className: "prose", innerHTML: html })));
    Object.assign(part(".flag"), { hidden: !flag, textContent: `Flagged by ${flaggedBy}: ${flag}` });
    part("[data-do=flag]").textContent = flag ? "Unflag" : "Flag";
    part(".problems").replaceChildren(...this.problems);
    if (!this.pending && this.comment !== document.activeElement) this.comment.value = comment;
  }

  badge() {
    const { marks, flag } = this.state;
    if (this.problems.length) return ["Not saved", "bad"];
    if (this.pending) return ["Saving…", "muted"];
    if (marks === null) return flag ? ["Flagged", "warn"] : ["To mark", ""];
    return [`${number(marks)} / ${number(page.points)}`, marks >= page.points ? "good" : marks ? "warn" : "bad"];
  }
}

/** Makes cards of the new elements in `within`, and takes on the counts that came with them. */
export function adopt(within, { total, marked, left }) {
  Object.assign(counts, { total, marked, left });
  return all(".answer", within).map((element) => {
    const card = new Card(element);
    byElement.set(element, card);
    card.draw();
    return card;
  });
}

export function remove(some) {
  for (const card of some) {
    const group = card.element.parentElement;
    card.element.remove();
    if (!one(".answer", group)) group.remove();
  }
}

/** With no card, goes to the end of the list, so that a stray key marks nothing. */
export function visit(card, { focus = true } = {}) {
  current?.element.classList.remove("current");
  current = card ?? null;
  current?.element.classList.add("current");
  if (isSelectionMarked && !card?.box.checked) select(cards(), false);
  if (focus) {
    const element = card?.element ?? one("#end");
    element.focus({ preventScroll: true });
    element.scrollIntoView({ block: element.offsetHeight > innerHeight * 0.7 ? "start" : "center" });
  }
  events.dispatchEvent(new Event("visit"));
  redraw();
}

export function moveOn(from) {
  const others = cards().filter((card) => !from.includes(card));
  const isLater = (card) => from[0].element.compareDocumentPosition(card.element) & Node.DOCUMENT_POSITION_FOLLOWING;
  const open = others.filter((card) => card.isOpen);
  select(cards(), false);
  visit(page.view === "todo" ? (open.find(isLater) ?? open[0]) : others.find(isLater));
}

export const selected = () => cards().filter((card) => card.box.checked);
// A control on a selected card acts on the whole selection, and so does every key.
export const around = (card) => (card.box.checked ? selected() : [card]);
export const targets = () => (selected().length ? selected() : current ? [current] : []);

export function select(some, on) {
  for (const card of some) card.box.checked = on;
  isSelectionMarked = false;
  redraw();
}

/** The selection stays for a comment, but only until the marker goes to another card. */
export function keepSelection() {
  isSelectionMarked = selected().length > 0;
}

export function selectSimilar(element) {
  const group = all(".answer", element.closest(".group")).map(cardOf);
  const wanted = group.some((card) => card.isOpen) ? group.filter((card) => card.isOpen) : group;
  const on = !wanted.every((card) => card.box.checked);
  select(cards(), false);
  if (!wanted.includes(current)) visit(wanted[0]);
  select(wanted, on);
}

export const hint = (words) => (one("#hint").textContent = words);

export function redraw() {
  const chosen = idsOf(selected()).length;
  Object.assign(one("progress"), { max: counts.total || 1, value: counts.marked });
  one("#status").textContent = `${counts.marked} of ${counts.total} marked${chosen ? `, ${chosen} selected` : ""}`;
  const tab = one(".questions [aria-current]");
  if (tab && Number(tab.dataset.left) !== counts.left) {
    tab.dataset.left = counts.left;
    const [words, tone] = counts.left ? [`${counts.left} left`, "warn"] : ["done", "good"];
    Object.assign(one(".badge", tab), { textContent: words, className: `badge ${tone}` });
  }
  events.dispatchEvent(new Event("draw"));
}
