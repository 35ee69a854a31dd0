// The students' page: sends its forms without leaving it, and keeps what was typed in this browser.

import { fetchInTime, refresh, start, state } from "./live.js";

const NO_CONNECTION = "There is no connection. Nothing that you typed is lost: try again in a moment.";
const SEND_PATIENCE_MS = 90_000;
const answers = document.getElementById("answers");
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const notice = (words, tone = "bad") => make("p", { className: `notice ${tone}`, textContent: words });
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

async function post(url, body) {
  try {
    const reply = await fetchInTime(url, { method: "POST", body, headers: { Accept: "application/json" } }, SEND_PATIENCE_MS);
    return JSON.parse(reply.text);
  } catch {
    return { error: NO_CONNECTION, offline: true };
  }
}

// Sending

async function send(form, extra) {
  if (form.getAttribute("aria-busy")) return;
  const [body, box] = [new FormData(form), form.querySelector(".reply")];
  for (const [name, value] of Object.entries(extra)) body.set(name, value);
  form.setAttribute("aria-busy", "true");
  box.replaceChildren();
  const reply = await post(form.getAttribute("action"), body);
  form.removeAttribute("aria-busy");
  if (reply.reload) return location.reload();
  if (reply.error) return explain(form, reply, extra);
  if (form !== answers) form.reset(); // A browser would send a file as it was when it was chosen.
  await refresh();
  if (reply.receipt) document.getElementById("receipt").scrollIntoView({ block: "start" });
}

function explain(form, reply, extra) {
  const choices = (reply.choices ?? []).map(([words, fields]) => {
    const choose = () => {
      if (fields.name) form.elements.name.value = fields.name;
      send(form, { ...extra, ...fields });
    };
    return make("button", { type: "button", className: "second", textContent: words, onclick: choose });
  });
  const words = "handsIn" in form.dataset ? `Not handed in. ${reply.error}` : reply.error;
  form.querySelector(".reply").replaceChildren(notice(words, choices.length ? "warn" : "bad"), ...choices);
  const deviceCode = document.getElementById("device-code");
  if (deviceCode && !reply.offline) deviceCode.hidden = !reply.needs_code;
}

let pressed; // Older phones do not say which button sent a form.
document.addEventListener("click", (event) => (pressed = event.target.closest("button")), true);
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
  send(form, pressed?.form === form && pressed.name ? { [pressed.name]: pressed.value } : {});
});

// The form's draft

const draftKey = `treegrade-${state?.dataset.draft}`;
let draft = {}; // By name, the values of the fields that were touched in this browser.
let sent; // The latest answers that this student or team handed in. They fill the other fields.

function fill(fields) {
  for (const input of answers.querySelectorAll("[name]:not([type=hidden]):not(button)")) {
    const values = fields[input.name] ?? [];
    if (input.type === "checkbox" || input.type === "radio") input.checked = values.includes(input.value);
    else if (input !== document.activeElement) input.value = values[0] ?? "";
  }
}

function keepDraft() {
  try {
    draft = JSON.parse(localStorage.getItem(draftKey)) ?? {};
  } catch {} // Storage may be switched off.
  answers.addEventListener("input", ({ target }) => {
    draft[target.name] = new FormData(answers).getAll(target.name);
    try {
      localStorage.setItem(draftKey, JSON.stringify(draft));
    } catch {}
  });
  // The Go key of a phone's keyboard would hand in a form that is half done.
  answers.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
  });
}

// Try

async function drawPictures(block, body) {
  const box = block.querySelector(".pictures");
  box.wanted = body;
  box.replaceChildren(make("p", { className: "muted", textContent: "Drawing…" }));
  for (let wait = 250; box.wanted === body; wait = Math.min(wait * 1.5, 2000)) {
    const reply = await post(`${answers.dataset.base}/pictures/${block.dataset.cell}`, body);
    if (box.wanted !== body) return;
    if ("html" in reply) return (box.innerHTML = reply.html);
    if (reply.error && !reply.offline) return box.replaceChildren(notice(reply.error));
    await pause(wait);
  }
}

async function tryOut(button) {
  const [block, body] = [button.closest("[data-cell]"), new FormData(answers)];
  const result = block.querySelector(".result");
  button.disabled = true;
  const reply = await post(`${answers.dataset.base}/try/${block.dataset.cell}`, body);
  button.disabled = false;
  if (reply.error) return result.replaceChildren(notice(reply.error));
  result.innerHTML = reply.html;
  if (block.querySelector(".pictures")) drawPictures(block, body);
}

// Choosing a notebook

function acceptDrops(picker) {
  const checkSize = () => {
    const limit = picker.dataset.megabytes;
    const size = [...picker.files].reduce((total, file) => total + file.size, 0);
    picker.setCustomValidity(size > limit * 2 ** 20 ? `This is over ${limit} MB. Clear its outputs, and save it again.` : "");
    picker.reportValidity();
    picker.form.querySelector(".reply").replaceChildren();
  };
  picker.addEventListener("change", checkSize);
  // Dropped beside the box, a file would otherwise replace the page.
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    picker.closest("details")?.setAttribute("open", "");
    picker.files = event.dataTransfer.files;
    checkSize();
  });
}

// Following the lesson

function follow(opened) {
  const now = state.dataset;
  if (now.current !== opened.current) return location.assign("/");
  if (now.draft !== opened.draft || now.release !== opened.release) return location.reload();
  for (const button of document.querySelectorAll("[data-when-open]")) button.disabled = now.closed === "1";
  for (const button of document.querySelectorAll("[data-check]")) {
    button.hidden = now.checks === "0";
    button.firstElementChild.textContent = now.checks;
  }
  if (answers && now.sent !== sent) fill({ ...JSON.parse((sent = now.sent)), ...draft });
}

if (state) {
  const opened = { ...state.dataset };
  const picker = document.getElementById("notebook");
  if (picker) acceptDrops(picker);
  if (answers) keepDraft();
  document.addEventListener("refreshed", () => follow(opened));
  start();
  for (const button of document.querySelectorAll("[data-try]")) button.onclick = () => tryOut(button);
  // A picture is drawn only when it is about to be seen.
  const watcher = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      watcher.unobserve(target);
      drawPictures(target.closest("[data-cell]"), new FormData(answers));
    }
  }, { rootMargin: "300px" });
  for (const box of document.querySelectorAll("[data-at-once]")) watcher.observe(box);
}
