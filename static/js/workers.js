// Keeps the "No worker is running" banner true on an open page. The health check needs no session, so it disturbs none.
const EVERY_MS = 5000;
const banner = document.getElementById("no-worker");

async function look() {
  if (document.hidden) return;
  try {
    const response = await fetch(banner.dataset.health, { cache: "no-store", signal: AbortSignal.timeout(EVERY_MS) });
    if (response.ok) banner.hidden = (await response.json()).status === "ok";
  } catch {
    // A server that cannot be reached says nothing about its workers.
  }
}

setInterval(look, EVERY_MS);
document.addEventListener("visibilitychange", look);
