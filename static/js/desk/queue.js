// The list of requests. A row never moves while someone may be aiming at it.
import { element } from "./server.js";
import * as viewers from "./viewers.js";

const LONGEST = 100;
const list = document.getElementById("rows");
const moreLink = document.getElementById("more");
const arrivalsButton = document.getElementById("arrivals");
const arrivals = new Map(); // Rows that belong higher up, waiting behind "3 new".
let openId = null;

const rows = () => [...list.children];
const find = (id) => rows().find((row) => row.dataset.id === id);
const isWaiting = (row) => "waiting" in row.dataset;
const idOf = (row) => row?.dataset.id;
const lastRank = () => rows().filter(isWaiting).map((row) => row.dataset.rank).sort().at(-1) ?? "";

export const waitingIds = () => [...rows().filter(isWaiting).map(idOf), ...arrivals.keys()];
export const holds = (id) => arrivals.has(id) || Boolean(find(id));
export const hasMore = () => !moreLink.hidden;

export function setMore(more) {
  moreLink.hidden = !more;
  const address = new URL(moreLink.href);
  address.searchParams.set("after", lastRank());
  moreLink.href = address;
}

// `onPage` is set when the server listed it. Otherwise it may belong after rows that this page has not loaded.
export function put({ id, row: markup, rank, version, waiting }, { onPage = false } = {}) {
  const old = find(id);
  arrivals.delete(id);
  if (old) {
    if (old.dataset.version !== version) replace(old, element(markup));
  } else if (waiting && (onPage || waitingIds().length < LONGEST)) {
    if (rank < lastRank()) arrivals.set(id, element(markup));
    else if (onPage || !hasMore()) list.append(element(markup));
  } else if (waiting) {
    setMore(true);
  }
  refresh();
}

// A tick keeps the revision that was ticked, so the server can say that the request has moved on.
function replace(old, fresh) {
  const ticked = old.querySelector(".row-tick:has(:checked)");
  if (ticked) {
    fresh.querySelector(".row-tick")?.remove();
    fresh.append(ticked);
  }
  old.replaceWith(fresh);
}

export const tick = (id) => find(id)?.querySelector(".row-tick input")?.click();

export function withdraw(id) {
  arrivals.delete(id);
  const row = find(id);
  if (row) {
    row.querySelector(".row-tick")?.remove();
    delete row.dataset.waiting;
    delete row.dataset.version;
    row.firstElementChild.removeAttribute("href");
    row.firstElementChild.textContent = "Now waiting for another group";
  }
  refresh();
}

export function mark(id) {
  openId = id;
  refresh();
  find(id)?.scrollIntoView({ block: "nearest" });
}

export function neighbour(id, step) {
  const ordered = step > 0 ? rows() : rows().reverse();
  return idOf(ordered.slice(ordered.indexOf(find(id)) + 1).find(isWaiting));
}

// The one to open after `id`: further down, or else from the top, and if possible one that no colleague has open.
export function next(id, skipped) {
  const all = rows();
  const at = all.indexOf(find(id));
  const candidates = [...all.slice(at + 1), ...all.slice(0, Math.max(at, 0)), ...arrivals.values()];
  const ids = candidates.filter(isWaiting).map(idOf).filter((other) => !skipped(other));
  return ids.find((other) => !viewers.isTaken(other)) ?? ids[0];
}

// Lets arrivals in, drops finished rows and sorts.
function arrange() {
  const kept = [...rows().filter((row) => isWaiting(row) || idOf(row) === openId), ...arrivals.values()];
  arrivals.clear();
  list.replaceChildren(...kept.sort((a, b) => (a.dataset.rank < b.dataset.rank ? -1 : 1)));
  refresh();
}

export function tidy() {
  if (!list.matches(":hover")) arrange();
}

function refresh() {
  for (const row of rows()) row.firstElementChild.ariaCurrent = idOf(row) === openId ? "true" : null;
  arrivalsButton.hidden = !arrivals.size;
  arrivalsButton.textContent = `${arrivals.size} new`;
  document.getElementById("several-count").textContent = list.querySelectorAll(":checked").length;
  viewers.show();
}

list.addEventListener("change", refresh);
arrivalsButton.addEventListener("click", arrange);
