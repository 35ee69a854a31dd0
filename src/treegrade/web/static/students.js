// Searches, filters and sorts the table of students. The choices are kept in the address, so Back returns to them.

const form = document.getElementById("filters");
const body = document.querySelector("#students tbody");
const more = document.getElementById("more");
const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const rows = [...body.rows].map((row) => ({ row, words: fold(row.dataset.words) }));
let most = Number(more.dataset.shown);

function filter() {
  const chosen = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  const words = fold(chosen.get("search") ?? "").split(/[\s,]+/);
  const [section, status] = [chosen.get("section"), chosen.get("status")];
  let found = 0;
  for (const each of rows) {
    const fits =
      words.every((word) => each.words.includes(word)) &&
      (!section || each.row.dataset.section === section) &&
      (!status || each.row.querySelector(`.${status}`));
    each.row.hidden = !fits || ++found > most;
  }
  document.getElementById("found").textContent = `${found.toLocaleString("en")} student${found === 1 ? "" : "s"}`;
  more.hidden = found <= most;
  history.replaceState(null, "", chosen.size ? `?${chosen}` : location.pathname);
}

function sort(heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  const isFigure = heading.matches(".figure");
  for (const each of rows) {
    const text = each.row.cells[heading.cellIndex].textContent;
    each.key = isFigure ? Number(/^\s*[\d.]+/.exec(text)?.[0] ?? -1) : text;
  }
  rows.sort((one, other) => sign * (isFigure ? one.key - other.key : compare(one.key, other.key)));
  body.append(...rows.map((each) => each.row));
  filter();
}

for (const [name, value] of new URLSearchParams(location.search)) if (form.elements[name]) form.elements[name].value = value;
form.addEventListener("input", filter);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  body.querySelector("tr:not([hidden]) a")?.click();
});
more.addEventListener("click", () => {
  const first = rows.filter((each) => !each.row.hidden).length;
  most = Infinity;
  filter();
  body.querySelectorAll("tr:not([hidden])")[first]?.querySelector("a").focus();
});
for (const button of document.querySelectorAll("#students thead button")) button.onclick = () => sort(button.parentNode);
filter();
