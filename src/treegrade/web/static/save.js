// Every change goes to the server through here, so that one which failed never looks saved.

const PATIENCE_MS = 90_000;
const failures = new Map(); // The notice of each change that is not saved, by its key.
let pending = 0;

const tray = Object.assign(document.createElement("div"), { className: "failures screen" });
tray.setAttribute("role", "alert");
document.body.append(tray);

/**
 * Posts `body`, which is FormData or anything for JSON. Resolves to the reply's JSON only once the server has accepted it.
 * Otherwise it throws an Error with `status` and `reply`, and shows a notice that starts with `what`.
 * The notice stays until a save with the same `key` succeeds, or the user dismisses it.
 */
export async function save(url, body, { key = url, what = "Not saved" } = {}) {
  pending += 1;
  try {
    const reply = await post(url, body);
    dismiss(key);
    return reply;
  } catch (error) {
    showFailure(key, what, error.message);
    throw error;
  } finally {
    pending -= 1;
  }
}

/** As `save`, for a page that shows the failure in a place of its own. */
export async function post(url, body) {
  const isForm = body instanceof FormData;
  const response = await fetch(url, {
    method: "POST",
    headers: { Accept: "application/json", ...(isForm ? {} : { "Content-Type": "application/json" }) },
    body: isForm ? body : JSON.stringify(body),
    signal: isForm ? undefined : AbortSignal.timeout(PATIENCE_MS), // A form may hold a large file.
  }).catch(() => {
    throw new Error("treegrade did not answer. Check that it is running and that you are connected, then try again.");
  });
  if (isForm && response.ok && response.redirected && new URL(response.url).origin === location.origin) {
    return { next: response.url };
  }
  // A proxy's own page, even one with status 200, is not an answer from treegrade.
  const reply = await response.json().catch(() => null);
  if (response.ok && reply) return reply;
  const message = reply?.error ?? `The answer was not treegrade's (status ${response.status}). Try again.`;
  throw Object.assign(new Error(message), { status: response.status, reply });
}

export function showFailure(key, what, why) {
  dismiss(key);
  const notice = Object.assign(document.createElement("p"), { className: "notice bad spread" });
  const words = document.createElement("span");
  words.append(Object.assign(document.createElement("strong"), { textContent: `${what}. ` }), why);
  notice.append(words, Object.assign(document.createElement("button"), { textContent: "Dismiss", onclick: () => dismiss(key) }));
  failures.set(key, notice);
  tray.append(notice);
}

export function dismiss(key) {
  failures.get(key)?.remove();
  failures.delete(key);
}

addEventListener("beforeunload", (event) => {
  if (pending) event.preventDefault();
});

/** Hands a submitted form to `send`, after any `data-confirm` question. It stays busy until `send` clears `ariaBusy`. */
export function onSubmit(selector, send) {
  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (!form.matches(selector)) return;
    event.preventDefault();
    if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
    form.ariaBusy = "true";
    const url = event.submitter?.getAttribute("formaction") ?? form.getAttribute("action");
    send(form, url, new FormData(form, event.submitter));
  });
}

// A form with `data-save` keeps what was typed when it is refused, and otherwise follows the server's redirect.
onSubmit("[data-save]", async (form, url, fields) => {
  try {
    const { next } = await save(url, fields, { key: form, what: form.dataset.save || undefined });
    form.reset();
    if (next && next !== location.href.split("#")[0]) location.assign(next);
    else location.reload();
  } catch {
    form.ariaBusy = null; // `save` has shown why.
  }
});
