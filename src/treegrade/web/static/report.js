// Keeps "Hide names" ticked across a reload. It runs before any name is on the page.
{
  const box = document.getElementById("hide");
  const remembered = (use) => {
    try {
      return use(localStorage);
    } catch {
      return null; // Some browsers give a page opened from a file no storage. Its address still remembers.
    }
  };
  box.checked = location.hash === "#hide-names" || remembered((storage) => storage.treegradeHideNames) === "true";
  box.addEventListener("change", () => {
    remembered((storage) => (storage.treegradeHideNames = box.checked));
    history.replaceState(null, "", box.checked ? "#hide-names" : location.pathname);
  });
}
