// Desktop notifications, for those who ask. They give a count and nothing of any request.
import { showProblem } from "./status.js";

const KEY = "okayed.notify";
const GATHER_MS = 1000;
const QUIET_MS = 60_000;
const toggle = document.getElementById("notify");
const unseen = new Set();
let timer = null;
let notice = null;
let soundedAt = 0;

const isOn = () => localStorage.getItem(KEY) === "on" && window.Notification?.permission === "granted";

export function arrived(id) {
  if (!document.hidden || !isOn()) return;
  unseen.add(id);
  timer ??= setTimeout(notify, GATHER_MS);
}

export const left = (id) => unseen.delete(id);

function notify() {
  timer = null;
  if (!unseen.size) return;
  const renotify = Date.now() - soundedAt > QUIET_MS;
  if (renotify) soundedAt = Date.now();
  const body = unseen.size > 1 ? `${unseen.size} new requests are waiting.` : "A new request is waiting.";
  notice = new Notification("Okayed", { body, tag: KEY, renotify });
  notice.onclick = () => window.focus();
}

document.addEventListener("visibilitychange", () => {
  unseen.clear();
  notice?.close();
  soundedAt = 0;
});

toggle.hidden = !window.Notification;
toggle.ariaPressed = isOn();
toggle.addEventListener("click", async () => {
  const wanted = !isOn();
  if (wanted && (await Notification.requestPermission()) !== "granted") {
    showProblem("Your browser blocks notifications from this site. Allow them in its site settings.");
  }
  localStorage.setItem(KEY, wanted ? "on" : "off");
  toggle.ariaPressed = isOn();
});
