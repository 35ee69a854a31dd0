for (const button of document.querySelectorAll("[data-copy]")) {
  button.addEventListener("click", async () => {
    const field = button.previousElementSibling;
    field.select(); // If the browser refuses the clipboard, Ctrl+C still works.
    await navigator.clipboard.writeText(field.value);
    button.textContent = "Copied";
  });
}
