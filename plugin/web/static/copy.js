// Copies the report's text as the page shows it.
document.addEventListener("click", async (event) => {
  if (!event.target.closest("#copy")) return;
  const text = document.getElementById("report-text");
  const copied = document.getElementById("copied");
  try {
    await navigator.clipboard.writeText(text.textContent);
    copied.textContent = "Copied.";
  } catch {
    // Browsers give the clipboard only to pages from HTTPS or from this machine.
    text.closest("details").open = true;
    getSelection().selectAllChildren(text);
    copied.textContent = document.execCommand("copy") ? "Copied." : "Press Ctrl+C to copy the selected text.";
  }
  setTimeout(() => (copied.textContent = ""), 5000);
});
