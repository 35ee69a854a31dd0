// The review page. The server holds the marks: a pile changes on screen only once the change is saved.
"use strict";

const COMMENT_KEYS = "qwerty";
const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const points = Number(one(".desk").dataset.points);
const piles = all(".pile").map((card) => ({
  ...JSON.parse(card.dataset.pile),
  card,
  box: one("[type=checkbox]", card),
  field: one("textarea", card),
}));
const pileOf = (element) => piles.find((pile) => pile.card.contains(element));
const students = (some) => some.reduce((sum, pile) => sum + Object.keys(pile.versions).length, 0);
const selected = () => piles.filter((pile) => pile.box.checked);
const lines = (comment) => comment.split("\n").filter((line) => line.trim());
const comments = [];
let current = null;
let queue = Promise.resolve();
let unsaved = 0;

function draw(pile) {
  const marks = pile.waiting ? null : (pile.marks ?? pile.auto);
  const badge = one(".state", pile.card);
  badge.textContent = marks === null ? "To mark" : `${marks} / ${points}`;
  badge.className = `badge state ${marks === null ? "" : marks >= points ? "good" : marks ? "warn" : "bad"}`;
  for (const button of all("[data-give]", pile.card)) {
    button.setAttribute("aria-pressed", Number(button.dataset.give) === marks);
  }
  if (pile.field && pile.field !== document.activeElement) pile.field.value = pile.comment;
}

function drawTotals() {
  const left = students(piles.filter((pile) => pile.waiting));
  const [total, chosen] = [students(piles), students(selected())];
  Object.assign(one("progress"), { max: total || 1, value: total - left });
  one("#status").textContent = `${total - left} of ${total} marked${chosen ? `, ${chosen} selected` : ""}`;
  one("#next").classList.toggle("primary", !left);
  const badge = one("[aria-current] .badge");
  if (badge) Object.assign(badge, { textContent: left ? `${left} left` : "done", className: `badge ${left ? "warn" : "good"}` });
}

function remember(comment) {
  for (const line of lines(comment).filter((line) => !comments.includes(line))) {
    const [item, button, key] = ["li", "button", "kbd"].map((tag) => document.createElement(tag));
    key.textContent = COMMENT_KEYS[comments.length] ?? "+";
    comments.push(line);
    button.append(key, " ", line);
    button.addEventListener("click", () => reuse(line));
    item.append(button);
    one("#comments").append(item);
    one("#no-comments").hidden = true;
  }
}

function visit(pile, scroll = true) {
  if (!pile) return;
  current?.card.classList.remove("current");
  current = pile;
  pile.card.classList.add("current");
  if (scroll) {
    pile.card.focus({ preventScroll: true });
    pile.card.scrollIntoView({ block: "nearest" });
  }
}

// Changes go one at a time, so that each is built on the versions that the last one returned.
function enqueue(job) {
  unsaved += 1;
  one("#problem").hidden = true;
  queue = queue
    .then(job)
    .catch((error) => Object.assign(one("#problem"), { textContent: error.message, hidden: false }))
    .finally(() => (unsaved -= 1));
}

async function post(url, body) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(url, options).catch(() => {
    throw new Error("Not saved: treegrade review has stopped. Start it again, and open the address that it prints.");
  });
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error);
  one("#undo").disabled = !reply.canUndo;
  return reply;
}

const touched = ({ answers }) => piles.filter((pile) => Object.keys(pile.versions).some((id) => id in answers));

function apply(reply) {
  const changed = touched(reply);
  for (const pile of changed) {
    for (const id in pile.versions) {
      const { version, ...state } = reply.answers[id];
      Object.assign(pile, state).versions[id] = version;
    }
    remember(pile.comment);
    draw(pile);
  }
  drawTotals();
  return changed;
}

async function save(some, marks, comment) {
  const answers = Object.assign({}, ...some.map((pile) => pile.versions));
  apply(await post(location.pathname, { answers, marks, comment }));
}

// A control on a selected pile acts on the whole selection, and so does every key.
const around = (pile) => (pile.box.checked ? selected() : [pile]);
const targets = () => (selected().length ? selected() : current ? [current] : []);

function select(some, on) {
  for (const pile of some) pile.box.checked = on;
  drawTotals();
}

function selectSimilar(element) {
  const family = piles.filter((pile) => element.closest(".family").contains(pile.card));
  const waiting = family.filter((pile) => pile.waiting);
  const wanted = waiting.length ? waiting : family;
  const on = !wanted.every((pile) => pile.box.checked);
  select(piles, false);
  select(wanted, on);
}

function give(some, marks, moveOn) {
  if (!some.length) return;
  enqueue(() => save(some, marks, null));
  select(some, false);
  if (moveOn && marks <= points) {
    const later = piles.slice(piles.indexOf(some[0])).filter((pile) => !some.includes(pile));
    visit(later.find((pile) => pile.waiting) ?? later[0]);
  }
}

function reuse(line) {
  const some = targets();
  enqueue(async () => {
    const remove = some.every((pile) => lines(pile.comment).includes(line));
    // Piles keep whatever else was written to them.
    const byComment = new Map();
    for (const pile of some) {
      const comment = [...lines(pile.comment).filter((other) => other !== line), ...(remove ? [] : [line])].join("\n");
      byComment.set(comment, [...(byComment.get(comment) ?? []), pile]);
    }
    for (const [comment, alike] of byComment) await save(alike, null, comment);
  });
}

function undo() {
  enqueue(async () => {
    const reply = await post("/undo", {});
    const state = (id) => JSON.stringify({ ...reply.answers[id], version: null });
    const staysWhole = (pile) => new Set(Object.keys(pile.versions).map(state)).size === 1;
    if (touched(reply).length && touched(reply).every(staysWhole)) return visit(apply(reply)[0]);
    // It was on another question, or the piles have been regrouped since.
    queue.then(() => setTimeout(() => location.assign(reply.page)));
  });
}

const KEYS = {
  j: () => visit(piles[piles.indexOf(current) + 1]),
  k: () => visit(piles[piles.indexOf(current) - 1]),
  f: () => give(targets(), points, true),
  h: () => give(targets(), points / 2, true),
  m: () => one("[type=number]", targets()[0].card).focus(),
  c: () => targets()[0].field?.focus(),
  x: () => select([current], !current.box.checked),
  s: () => selectSimilar(current.card),
  u: undo,
  n: () => queue.then(() => one("#next").click()),
  Escape: () => select(piles, false),
};

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || !current) return;
  if (target.matches("textarea, [type=number]")) {
    if (key !== "Escape" && (key !== "Enter" || event.shiftKey)) return;
    visit(pileOf(target)); // Leaving the field saves it.
  } else if (event.repeat && key !== "j" && key !== "k") return;
  else if (/^\d$/.test(key)) give(targets(), Number(key), true);
  else if (key in KEYS) KEYS[key]();
  else if (comments[COMMENT_KEYS.indexOf(key)]) reuse(comments[COMMENT_KEYS.indexOf(key)]);
  else return;
  event.preventDefault();
});

one(".answers").addEventListener("click", ({ target }) => {
  const pile = pileOf(target);
  visit(pile, false);
  if (target.matches(".similar")) selectSimilar(target);
  if (target.matches("[data-give]")) give(around(pile), Number(target.dataset.give), false);
});

one(".answers").addEventListener("change", ({ target }) => {
  const [some, value] = [around(pileOf(target)), target.value];
  if (target.matches("textarea")) enqueue(() => save(some, null, value));
  else if (target.matches("[type=number]") && value) {
    target.value = "";
    give(some, Number(value), false);
  } else drawTotals();
});

one("#undo").addEventListener("click", undo);
one("#next").addEventListener("click", (event) => {
  const links = all(".top nav a");
  const after = links.slice(links.indexOf(one("[aria-current]")) + 1);
  event.preventDefault();
  queue.then(() => location.assign(after.find((link) => one(".warn", link))?.href ?? "/"));
});
window.addEventListener("beforeunload", (event) => {
  if (unsaved || piles.some((pile) => pile.field && pile.field.value.trim() !== pile.comment.trim())) event.preventDefault();
});

JSON.parse(one("#comments")?.dataset.saved ?? "[]").forEach(remember);
piles.forEach(draw);
drawTotals();
visit(piles.find((pile) => pile.waiting) ?? piles[0], false);
