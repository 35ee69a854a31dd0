"use strict";

const shown = new Map();
const interval = () => Number(document.querySelector("[data-refresh]")?.dataset.refresh);

async function refresh() {
  const offline = document.getElementById("offline");
  try {
    const response = await fetch(location.pathname, { signal: AbortSignal.timeout(5000) });
    if (!response.ok) throw new Error(response.statusText);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const fresh of page.querySelectorAll("[data-live]")) {
      // An untouched part keeps its focus and its scroll position.
      if (shown.get(fresh.id) === fresh.outerHTML) continue;
      shown.set(fresh.id, fresh.outerHTML);
      const part = document.getElementById(fresh.id);
      Object.assign(part.dataset, fresh.dataset);
      part.replaceChildren(...fresh.childNodes);
    }
    offline.hidden = true;
  } catch {
    offline.hidden = false;
  }
  if (interval()) setTimeout(refresh, interval());
}

for (const part of document.querySelectorAll("[data-live]")) shown.set(part.id, part.outerHTML);
if (interval()) setTimeout(refresh, interval());

const picker = document.getElementById("notebook");
if (picker) {
  const checkSize = () => {
    const limit = picker.dataset.megabytes;
    const size = [...picker.files].reduce((total, file) => total + file.size, 0);
    picker.setCustomValidity(size > limit * 2 ** 20 ? `This is over ${limit} MB. Clear its outputs, and save it again.` : "");
    picker.reportValidity();
  };
  picker.addEventListener("change", checkSize);
  // Dropped beside the box, a file would otherwise replace the page.
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    picker.files = event.dataTransfer.files;
    checkSize();
  });
}
