// Typing a mark or a comment. Enter saves, Esc does not, and leaving the box saves.

import { around, cardOf, hint, idsOf, keepSelection, moveOn, number, one, page, selected, targets, visit } from "./cards.js";
import { change } from "./saving.js";

let whole = null; // The whole number just given from the keys, which a decimal point would continue.
let typing = null; // Set while the number box is finishing a mark that began on the keys.

export const parseMark = (text) => (/^\s*(\d+[.,]?\d*|[.,]\d+)\s*$/.test(text) ? Number(text.replace(",", ".")) : NaN);
const couldGrow = (text) => Number(text) > 0 && Number(text) * 10 <= page.points;

/** Returns whether it is a mark that this question can have. */
export function give(some, marks, { stay = false, amends = false } = {}) {
  if (!(marks <= page.points)) {
    hint(`Not marked: a mark for this question lies between 0 and ${number(page.points)}.`);
    return false;
  }
  change(some, { marks }, { amends });
  finish(some, stay);
  return true;
}

/** A selection stays after its mark, so that a comment typed next reaches all of it. */
export function finish(some, stay) {
  keepSelection();
  if (some.length > 1) hint("Add a comment for all of them with c, or go on with Enter.");
  else if (!stay) moveOn(some);
}

/** Returns whether the key was part of a number. Call it for every key outside a box. */
export function numberKey(key) {
  const [last, some] = [whole, targets()];
  whole = null;
  if (key === "." || key === ",") {
    if (last) openNumber(last.some, `${last.text}.`, last.wasGiven);
    else if (some.length) openNumber(some, "0.");
  } else if (/^\d$/.test(key) && some.length) {
    if (couldGrow(key)) openNumber(some, key);
    else whole = { some, text: key, wasGiven: give(some, Number(key)) };
  } else return key === "Enter" && last?.some.length === 1; // The mark has gone on already.
  return true;
}

export function openNumber(some, text = "", amends = false) {
  const [card] = some;
  visit(card);
  card.number.focus();
  card.number.value = text;
  typing = text ? { amends } : null;
}

function submitNumber(card, stay) {
  const [text, some, amends] = [card.number.value, around(card), typing?.amends];
  const marks = parseMark(text);
  if (text && !(marks <= page.points)) {
    card.number.ariaInvalid = "true";
    return void give(some, marks);
  }
  close(card, !stay);
  if (!text) return;
  give(some, marks, { stay, amends });
  whole = stay ? null : { some, text: String(Math.trunc(marks)), wasGiven: true };
}

function close(card, focusCard) {
  Object.assign(card.number, { value: "", ariaInvalid: null });
  typing = null;
  if (focusCard) card.element.focus({ preventScroll: true });
}

function submitComment(card) {
  const [text, some] = [card.comment.value.trim(), around(card)];
  if (text !== card.comment.dataset.before) {
    if (card.comment.dataset.adds) change(some, { add_comment: text });
    else change([card], { comment: text });
    keepSelection();
  }
  delete card.comment.dataset.adds;
  card.comment.placeholder = "Comment";
  card.draw();
}

/** For a key pressed in one of a card's boxes. */
export function fieldKey(event) {
  const { key, target } = event;
  const card = cardOf(target);
  if (key === "Escape") {
    card.comment.value = target === card.comment ? card.comment.dataset.before : card.comment.value;
    close(card, true);
  } else if (key !== "Enter" || event.shiftKey) return;
  else if (target === card.number) submitNumber(card, false);
  else card.element.focus({ preventScroll: true });
  event.preventDefault();
}

const list = one("#cards");
let isAway = false; // Switching to another window takes the focus from a box, but does not finish with it.

list.addEventListener("focusin", ({ target }) => {
  const card = cardOf(target);
  if (target === card?.comment && !isAway) {
    // On a selection the box adds to each student's own comment, and so starts empty.
    if (around(card).length > 1) {
      Object.assign(target, { value: "", placeholder: `Add a comment for all ${idsOf(selected()).length} selected` });
      target.dataset.adds = "true";
    }
    target.dataset.before = target.value.trim();
  }
  isAway = false;
});

list.addEventListener("focusout", ({ target }) => {
  const card = cardOf(target);
  isAway = document.activeElement === target;
  if (isAway || !card) return;
  if (target === card.comment) submitComment(card);
  else if (target === card.number && target.value) submitNumber(card, true);
});

list.addEventListener("input", ({ target }) => {
  if (!typing || !target.matches(".number")) return;
  // A half, or two decimals, ends a mark. Any other waits for Enter.
  const isWhole = /^\d+$/.test(target.value) && !couldGrow(target.value);
  if (isWhole || /[.,](5|\d\d)$/.test(target.value)) submitNumber(cardOf(target), false);
});

list.addEventListener("pointerdown", () => (whole = null));
