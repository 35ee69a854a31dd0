// Fills in how many answers are left in each assignment, one at a time so that other pages stay quick.

for (const cell of document.querySelectorAll("[data-count]")) {
  const reply = await fetch(cell.dataset.count, { headers: { Accept: "application/json" } }).catch(() => null);
  const { left, error = "Not counted. Reload the page." } = (await reply?.json().catch(() => null)) ?? {};
  if (left === undefined) cell.textContent = error;
  else Object.assign(cell, { textContent: left || "none", className: `badge ${left ? "warn" : "good"}` });
}
