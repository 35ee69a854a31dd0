// Keeps an open page of a lesson up to date, and runs its countdown.

const PATIENCE_MS = 8000;
export const state = document.getElementById("state");
let clockOffset = 0; // The server's clock is the one that counts.
let timer;
let latest = 0;

export async function fetchInTime(url, options = {}, patience = PATIENCE_MS) {
  const stop = new AbortController();
  const timeout = setTimeout(() => stop.abort(), patience);
  try {
    const response = await fetch(url, { ...options, signal: stop.signal });
    return { status: response.status, ok: response.ok, text: await response.text() };
  } finally {
    clearTimeout(timeout);
  }
}

// Changes only what differs, so that focus, typing, scrolling and open folds are kept.
function patch(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "style" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  if (old.dataset.deadline) return;
  const children = [...fresh.childNodes];
  children.forEach((child, at) => {
    const namesake = child.id && [...old.children].find((each) => each.id === child.id);
    if (namesake && namesake !== old.childNodes[at]) old.insertBefore(namesake, old.childNodes[at]);
    if (!old.childNodes[at] || (child.id && !namesake)) old.insertBefore(child, old.childNodes[at] ?? null);
    else patch(old.childNodes[at], child);
  });
  while (old.childNodes.length > children.length) old.lastChild.remove();
}

function tick() {
  for (const clock of document.querySelectorAll("[data-deadline]")) {
    const left = Math.ceil(clock.dataset.deadline - Date.now() / 1000 - clockOffset);
    const words = left > 0 ? `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}` : "Time is up";
    if (clock.textContent !== words) clock.textContent = words;
    clock.classList.toggle("last-minute", left < 60);
  }
}

function schedule() {
  tick();
  document.dispatchEvent(new Event("refreshed"));
  timer = setTimeout(refresh, state.dataset.every);
}

export async function refresh() {
  clearTimeout(timer);
  const own = ++latest;
  const reply = await fetchInTime(state.dataset.poll).catch(() => null);
  if (own !== latest) return;
  // The join code has changed, the name was freed, or the activity is no longer open.
  if (reply?.status === 401 || reply?.status === 404) return location.assign(location.pathname.startsWith("/desk") ? "/desk" : "/");
  document.getElementById("offline").hidden = Boolean(reply?.ok);
  if (reply?.ok) {
    for (const fresh of new DOMParser().parseFromString(reply.text, "text/html").querySelectorAll("[data-live]")) {
      const old = document.getElementById(fresh.id);
      if (old) patch(old, fresh);
    }
    clockOffset = state.dataset.now - Date.now() / 1000;
  }
  schedule();
}

export function start() {
  clockOffset = state.dataset.now - Date.now() / 1000;
  setInterval(tick, 250);
  // A phone stops timers while its screen is off.
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  schedule();
}
