// The instructor's buttons during a lesson.

import { refresh, start } from "./live.js";
import { save } from "./save.js";

// A button may have turned into its opposite by the time that a double click ends.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("[data-control]:not([data-repeats]) button")) event.preventDefault();
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches("[data-control]")) return;
  event.preventDefault();
  const [url, fields] = [form.getAttribute("action"), new FormData(form)];
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
  const done = await save(url, fields, { what: "Not done" }).catch(() => null); // `save` has shown why.
  if (done && url.endsWith("/move") && location.search) location.assign("/desk");
  else refresh();
});

start();
