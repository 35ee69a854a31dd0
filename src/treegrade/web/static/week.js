// An assignment's page: starts commands, shows their progress, and takes dropped files.

import { dismiss, onSubmit, save, showFailure } from "./save.js";

const POLL_MS = 400;
const jobAddress = document.querySelector("[data-job-address]").dataset.jobAddress;
const isRunning = () => document.querySelector("[data-job-state=running]");
let isFollowing = false;

async function load(address) {
  const response = await fetch(address, { signal: AbortSignal.timeout(30_000) });
  if (!response.ok) throw new Error(response.statusText);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// Parts that have not changed are left alone, so that focus and selection stay.
function copyParts(fresh, attribute) {
  for (const part of fresh.querySelectorAll(`[${attribute}]`)) {
    const shown = document.querySelector(`[${attribute}="${part.getAttribute(attribute)}"]`);
    if (!shown || shown.innerHTML === part.innerHTML) continue;
    shown.innerHTML = part.innerHTML;
    showLastLines(shown);
  }
}

// A command says last how it went, and what needs attention.
function showLastLines(part) {
  const lines = part.matches(".job pre") ? part : part.querySelector(".job pre");
  if (lines) lines.scrollTop = lines.scrollHeight;
}

async function renew() {
  const fresh = await load(location.pathname);
  const focused = document.activeElement;
  const step = focused.closest(".step");
  copyParts(fresh, "data-live");
  for (const each of document.querySelectorAll(".step")) each.className = fresh.getElementById(each.id).className;
  document.querySelector("[data-shown]").hidden = fresh.querySelector("[data-shown]").hidden;
  if (!focused.isConnected) (document.getElementById(focused.id) ?? step?.querySelector("pre"))?.focus();
}

async function follow(isNew) {
  if (isFollowing) return;
  isFollowing = true;
  while (isNew || isRunning()) {
    try {
      const fresh = isNew ? null : await load(jobAddress);
      if (fresh?.querySelector("[data-job-state=running]")) copyParts(fresh, "data-part");
      else await renew();
      if (isNew) document.querySelector(".job")?.scrollIntoView({ block: "nearest" });
      isNew = false;
      dismiss("following");
    } catch {
      showFailure("following", "This page is out of date", "treegrade does not answer. It is being tried again.");
      await new Promise((done) => setTimeout(done, 5 * POLL_MS));
    }
    if (isRunning()) await new Promise((done) => setTimeout(done, POLL_MS));
  }
  isFollowing = false;
}

onSubmit("[data-job]", async (form, url, fields) => {
  await save(url, fields, { key: "job", what: "Not started" }).then(
    () => follow(true) && undefined,
    () => {}, // `save` has shown why.
  );
  form.ariaBusy = null;
});

// A token is typed once for the page. It lives only in these fields.
document.addEventListener("input", ({ target }) => {
  if (target.name === "token") for (const field of document.getElementsByName("token")) field.value = target.value;
});

const dropForm = document.getElementById("drop");
addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  dropForm.classList.add("over");
});
addEventListener("dragleave", () => dropForm.classList.remove("over"));
addEventListener("drop", (event) => {
  dropForm.classList.remove("over");
  if (!event.dataTransfer.files.length || event.target.closest?.("#return input[type=file]")) return;
  event.preventDefault();
  const sorted = { work: new DataTransfer(), grades: new DataTransfer() };
  for (const file of event.dataTransfer.files) {
    const isTable = /\.(csv|tsv|xls[xm]?)$/i.test(file.name) && !sorted.grades.files.length;
    sorted[isTable ? "grades" : "work"].items.add(file);
  }
  for (const [name, { files }] of Object.entries(sorted)) if (files.length) dropForm.elements[name].files = files;
  dropForm.querySelector("button").focus();
});

showLastLines(document.body);
follow(false);
