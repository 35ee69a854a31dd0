// Sends marks to the server. A card shows only what is saved, and a change that failed stays in sight until it is dealt with.

import { post } from "../save.js";
import { adopt, all, cards, cardsWith, current, hint, idsOf, make, number, one, page, plural, redraw, remove, visit } from "./cards.js";

// The server keeps what can be undone for each browser tab.
const tab = (sessionStorage.treegradeTab ??= crypto.randomUUID());
export let rubric;
let failures = []; // Each has the `ids` of its answers, the `edit`, `why` it failed and whether it `wasRefused`.
let latestFailure = null; // Set while the last thing that the marker did is one that failed.
let notice = "";
let queue = Promise.resolve();
let pending = 0;

export const ask = (action, body) => post(`${page.address}/${action}${location.search}`, { ...body, tab, page: page.id });
export const askAssignment = (action, body) => post(`${page.assignment}${action}`, { ...body, tab });
export const setRubric = (latest) => (rubric = latest);

/** Requests go one at a time, so that each is built on the versions that the last one returned. */
export function enqueue(job) {
  pending += 1;
  const done = queue.then(job).finally(() => (pending -= 1));
  queue = done.catch(() => {});
  return done;
}

/** `edit` may be a function, for a change that depends on those before it. */
export function change(some, edit, { amends = false } = {}) {
  for (const card of some) {
    card.pending += 1;
    card.draw();
  }
  return enqueue(async () => {
    const wanted = edit instanceof Function ? edit() : edit;
    const seen = Object.assign({}, ...some.map((card) => card.versions));
    const outcome = await ask("marks", { ...wanted, seen, amends }).catch((error) => error);
    for (const card of some) card.pending -= 1;
    await (outcome instanceof Error ? failed(some, wanted, outcome) : saved(some, wanted, outcome));
    drawProblems();
  });
}

async function saved(some, edit, reply) {
  const ids = new Set(idsOf(some));
  for (const card of some.filter((card) => card.element.isConnected)) card.update(reply.answers);
  for (const failure of failures.filter((failure) => replaces(edit, failure.edit))) {
    failure.ids = failure.ids.filter((id) => !ids.has(id));
  }
  failures = failures.filter((failure) => failure.ids.length);
  latestFailure = null;
  remove(cardsWith(new Set(reply.gone)).filter((card) => card !== current && card.isOpen));
  // Another marker may have edited the rubric, which changes other cards too.
  if (JSON.stringify(reply.rubric) !== JSON.stringify(rubric)) await followRubric().catch(() => setRubric(reply.rubric));
}

function replaces(edit, earlier) {
  const subject = (each) => each.add_line ?? each.remove_line ?? Object.keys(each)[0];
  const isMark = (each) => subject(each) === "marks" || rubric.lines[subject(each)]?.deduction != null;
  return subject(edit) === subject(earlier) || (isMark(edit) && isMark(earlier) && "marks" in { ...edit, ...earlier });
}

async function failed(some, edit, error) {
  latestFailure = { ids: idsOf(some), edit, why: error.message, wasRefused: [400, 409].includes(error.status) };
  failures.push(latestFailure);
  if (error.status === 409) await refresh(some.map((card) => card.ids)).catch(() => {});
}

/** A card whose answers someone else has marked keeps its old version, so that marking it is still refused. */
export async function followRubric(reply) {
  const { answers, rubric: latest } = reply ?? (await ask("states", { shown: idsOf(cards()) }));
  setRubric(latest);
  for (const card of cards()) {
    if (card.ids.every((id) => answers[id]?.version === card.versions[id])) card.update(answers);
  }
  redraw();
}

/** Draws each group of answers anew, in place of the cards that they were on. */
export async function refresh(groups) {
  const reply = await ask("cards", { groups });
  const old = cardsWith(new Set(groups.flat()));
  const holder = make("div", { innerHTML: reply.html });
  const fresh = adopt(holder, reply);
  setRubric(reply.rubric);
  for (const card of fresh) {
    const before = old.find((other) => other.ids.includes(card.ids[0]));
    if (before) before.element.before(card.element);
    else one("#cards").prepend(card.element.parentElement);
  }
  remove(old);
  if (old.includes(current)) visit(fresh.find((card) => current.ids.includes(card.ids[0])));
  drawProblems();
  return fresh;
}

export function undo() {
  enqueue(async () => {
    if (failures.includes(latestFailure)) return discard([latestFailure]);
    const { page: where, address, restored, kept, isLarge } = await askAssignment("undo");
    const done = restored.length ? `Undone for ${plural(restored.length, "answer")}.` : "The rubric is as it was.";
    if (kept) notice = `Not undone for ${plural(kept, "answer")} that someone has marked or changed since.`;
    if (isLarge || (where !== page.address && restored.length)) return void leave(address, `${done} ${kept ? notice : ""}`);
    const shown = cardsWith(new Set(restored)).map((card) => card.ids);
    const [first] = await refresh(shown.length ? shown : [restored]);
    if (first) visit(first);
    await followRubric();
    if (!kept) hint(where === page.address ? done : "Another question's rubric is as it was.");
  })
    .catch((error) => (error.message.startsWith("There is nothing") ? hint(error.message) : (notice = `Not undone. ${error.message}`)))
    .then(drawProblems);
}

/** Waits for the changes that are on their way. The next page shows `words` as its hint. */
export function leave(address, words = "") {
  sessionStorage.treegradeHint = words;
  queue.then(() => setTimeout(() => location.assign(address)));
}

export function report(message) {
  notice = message;
  drawProblems();
}

function retry(some) {
  discard(some);
  for (const { ids, edit } of some) {
    const own = cardsWith(new Set(ids));
    if (own.length) change(own, edit);
  }
}

function discard(some) {
  failures = failures.filter((failure) => !some.includes(failure));
  drawProblems();
}

function describe(edit) {
  if ("marks" in edit) return `the mark ${number(edit.marks)}`;
  if ("flag" in edit) return edit.flag ? `the flag “${edit.flag}”` : "taking the flag away";
  if ("add_line" in edit) return `the line “${rubric.lines[edit.add_line].text}”`;
  if ("remove_line" in edit) return `taking back “${rubric.lines[edit.remove_line].text}”`;
  return `the comment “${edit.comment ?? edit.add_comment}”`;
}

const button = (words, onclick) => make("button", { type: "button", className: "small", onclick }, words);
const row = (title, words, ...buttons) =>
  make("p", { className: "notice bad problem" }, make("span", {}, make("strong", {}, title), " ", words), ...buttons);

function drawProblems() {
  for (const card of cards()) {
    const own = failures.filter((failure) => card.ids.some((id) => failure.ids.includes(id)));
    const before = card.problems.length;
    card.problems = own.map((failure) => {
      const again = button(failure.wasRefused ? "Save mine instead" : "Try again", () => retry([failure]));
      return row(`Not saved: ${describe(failure.edit)}.`, failure.wasRefused ? failure.why : "", again, button("Discard", () => discard([failure])));
    });
    if (before || own.length || one(".state", card.element).matches(".muted")) card.draw();
  }
  const rows = [...new Set(failures.map((failure) => failure.why))].map((why) => {
    const own = failures.filter((failure) => failure.why === why);
    const show = () => visit(cardsWith(new Set(own[0].ids))[0]);
    const action = own[0].wasRefused ? button("Show", show) : button("Try again", () => retry(own));
    return row(`${plural(own.length, "change")} not saved.`, why, action, button("Discard", () => discard(own)));
  });
  if (notice) rows.push(row("", notice, button("Dismiss", () => report(""))));
  one("#problems").replaceChildren(...rows);
  redraw();
}

addEventListener("beforeunload", (event) => {
  const isTyping = all(".answer textarea:focus").some((box) => box.value.trim() !== box.dataset.before);
  if (pending || failures.length || isTyping) event.preventDefault();
});
addEventListener("pagehide", () => navigator.sendBeacon(`${page.assignment}leave/${page.id}`));
