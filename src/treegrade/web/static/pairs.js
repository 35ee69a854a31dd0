// Comparing a large class takes seconds, so the page opens first and fetches the pairs.

const place = document.getElementById("pairs");
try {
  const response = await fetch(place.dataset.address);
  if (!response.ok) throw new Error(response.statusText);
  place.innerHTML = await response.text();
} catch {
  place.textContent = "The answers could not be compared. Check that treegrade is running, then reload this page.";
}
place.ariaBusy = null;
