// A secret that is shown once: copy it, and keep a reload from making another.
const secret = document.getElementById("secret");
const copied = document.getElementById("copied");

history.replaceState(null, "", secret.dataset.back);
secret.addEventListener("focus", () => secret.select());

document.getElementById("copy").addEventListener("click", async () => {
  try {
    await navigator.clipboard.writeText(secret.value);
    copied.textContent = "Copied.";
  } catch {
    secret.focus();
    copied.textContent = "The browser refused. It is selected: copy it by hand.";
  }
});
