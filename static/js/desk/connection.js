// Holds the socket open, and says truthfully whether the desk is up to date.
import { clock } from "./times.js";

const SILENCE_MS = 12_000;
const desk = document.getElementById("desk");
const badge = document.getElementById("connection");
const banner = document.getElementById("offline");
let lastHeard = new Date();
let socket = null;

export function tell(text) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(text);
}

function show(live) {
  if (live) lastHeard = new Date();
  if (badge.dataset.live === String(live)) return;
  badge.dataset.live = live;
  badge.className = `connection ${live ? "success" : "warning"}`;
  badge.lastElementChild.textContent = live ? "Live" : "Offline";
  desk.toggleAttribute("data-offline", !live);
  banner.hidden = live;
  banner.textContent = live ? "" : `Not updating since ${clock(lastHeard)}. Reconnecting…`;
}

// The server says "sync" once it has subscribed, so nothing falls between the fetch and the first message.
export function connect({ sync, receive }, failures = 0) {
  badge.hidden = false;
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws/desk/`);
  let silence = setTimeout(drop, SILENCE_MS);
  let synced = false;
  let dropped = false;

  function drop() {
    if (dropped) return;
    dropped = true;
    clearTimeout(silence);
    socket.close();
    show(false);
    receive({ type: "viewers", viewers: {} });
    // A refused socket gives no reason. A fetch does, and leads to sign-in if that is the reason.
    sync().catch(() => {});
    const wait = Math.min(250 * 2 ** failures, 4000) * (0.5 + Math.random());
    setTimeout(() => connect({ sync, receive }, synced ? 0 : failures + 1), wait);
  }

  socket.onclose = drop;
  socket.onmessage = async ({ data }) => {
    clearTimeout(silence);
    silence = setTimeout(drop, SILENCE_MS);
    const message = JSON.parse(data);
    if (message.type === "sync") await sync().then(() => (synced = true), drop);
    else receive(message);
    if (synced && !dropped) show(true);
  };
}
