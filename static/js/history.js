// On a phone the filters start folded, so that the results are in sight.
if (matchMedia("(max-width: 720px)").matches && !document.querySelector(".folded-filters .field-error")) {
  document.querySelector(".folded-filters").open = false;
}

// Rows whose check failed may have been tampered with, so they must not look merely unchecked.
document.getElementById("verdict")?.addEventListener("htmx:afterRequest", ({ currentTarget, detail }) => {
  if (detail.successful) return;
  const link = currentTarget.querySelector("a");
  link.classList.replace("neutral", "danger");
  link.textContent = "Rows could not be checked. Try again";
});
