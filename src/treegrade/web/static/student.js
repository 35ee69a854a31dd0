// Keeps the question in the address open, so that a link to it and the page after an override both show it.

function openLinked() {
  const linked = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  if (!linked?.matches("details")) return;
  linked.open = true;
  linked.querySelector("summary").focus();
}

document.addEventListener("submit", ({ target }) => {
  const question = target.closest(".grade");
  const here = document.querySelector(".menu [aria-current]").pathname;
  history.replaceState(null, "", question ? `${here}#${encodeURIComponent(question.id)}` : here);
});
addEventListener("hashchange", openLinked);
openLinked();
