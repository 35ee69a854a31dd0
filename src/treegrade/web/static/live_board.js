// The projector's page: a clicker moves the reveal, and text shrinks until it fits, since nobody can scroll.

import { fetchInTime, refresh, start } from "./live.js";

const SMALLEST = 0.45;
const KEYS = {
  PageDown: "next", ArrowRight: "next", ArrowDown: "next", " ": "next", Enter: "next",
  PageUp: "previous", ArrowLeft: "previous", ArrowUp: "previous", Backspace: "previous",
};

function fit() {
  for (const part of document.querySelectorAll("[data-fit]")) {
    for (let size = Number(part.dataset.fit) || 1; size >= SMALLEST; size -= 0.05) {
      part.style.fontSize = `${size}em`;
      if (part.scrollHeight <= part.clientHeight + 1) break;
    }
  }
}

addEventListener("keydown", async (event) => {
  if (!KEYS[event.key] || event.repeat || event.altKey || event.metaKey || !document.getElementById("slide")) return;
  event.preventDefault();
  await fetchInTime(`/board/${KEYS[event.key]}`, { method: "POST" }).catch(() => null);
  refresh();
});
addEventListener("resize", fit);
document.addEventListener("refreshed", fit);
start();
