// The live desk: takes in what the server says, opens requests and sends answers.
import * as card from "./card.js";
import { connect, tell } from "./connection.js";
import { listen } from "./keys.js";
import * as notices from "./notices.js";
import * as queue from "./queue.js";
import { Refusal, ask } from "./server.js";
import * as status from "./status.js";
import { showTimes } from "./times.js";
import * as viewers from "./viewers.js";

const LOW = 10;
const HELD = 150;
const KEEP_MS = 30_000;
const desk = document.getElementById("desk");
const place = new URLSearchParams([...new URLSearchParams(location.search)].filter(([name, value]) => value && name !== "last"));
const known = new Map(); // The latest entry of each request that the page holds.
const answered = new Map(); // The version that this reviewer left waiting for a colleague.
const outdatedAt = new Map(); // By id, or "*" for all: a card read before this event is not to be shown.
let openId = card.current()?.dataset.id;
let answering = null;

const heldIds = () => [...new Set([openId, status.lastId(), ...queue.waitingIds()].filter(Boolean))];
const nextId = () => queue.next(openId, (id) => answered.has(id) && answered.get(id) === known.get(id)?.version);
const setAddress = (path) => history.replaceState(null, "", place.size ? `${path}?${place}` : path);
const complain = (error) => status.showProblem(error instanceof Refusal ? error.message : "The server cannot be reached.");

function remember(entry) {
  const old = known.get(entry.id);
  if (old && old.seq > entry.seq && (old.version !== entry.version || !entry.card)) return old;
  const kept = old?.version === entry.version ? old : {};
  known.set(entry.id, { ...kept, ...entry, ...(entry.card && { cardSeq: entry.seq }) });
  return known.get(entry.id);
}

const isFresh = (entry) => entry?.card && [entry.id, "*"].every((id) => entry.cardSeq >= (outdatedAt.get(id) ?? 0));
const sayWhatIsOpen = () => tell((!document.hidden && card.current()?.checkVisibility() && openId) || "");

// A card warns of other requests and of holds, so it can be outdated while its own request stays the same.
function outdate(ids, seq) {
  for (const id of ids) outdatedAt.set(id, Math.max(seq, outdatedAt.get(id) ?? 0));
}

async function refreshOpen() {
  const id = openId;
  if (!id || id === answering) return;
  const entry = await load(id);
  if (id === openId && id !== answering) card.update(entry.card);
}

function take(received, options) {
  const entry = remember(received);
  if (!entry.waiting) notices.left(entry.id);
  else if (!queue.holds(entry.id)) notices.arrived(entry.id);
  queue.put(entry, options);
  if (entry.id === status.lastId()) status.showResult(entry);
  const outdated = entry.id === openId && entry.id !== answering && card.current()?.dataset.version !== entry.version;
  if (outdated) refreshOpen().catch(complain);
}

async function load(id) {
  const entry = known.get(id);
  if (isFresh(entry)) return entry;
  const loaded = remember(await ask(`/requests/${id}/card/`));
  return isFresh(loaded) ? loaded : load(id);
}

async function draw(id) {
  const entry = await load(id);
  if (id === openId) card.show(entry.card);
}

function prefetch() {
  if (nextId()) load(nextId()).catch(() => {});
}

async function open(id) {
  card.disarm();
  openId = id;
  queue.mark(id);
  desk.dataset.view = id ? "request" : "queue";
  setAddress(id ? `/requests/${id}/` : "/");
  if (!id) {
    card.clear();
    return sayWhatIsOpen();
  }
  // The card on show is not the chosen one any more, so it takes no answer.
  card.form()?.toggleAttribute("inert", true);
  await draw(id).catch(complain);
  sayWhatIsOpen();
  prefetch();
}

function openIfIdle(idle = false) {
  if ((openId && !idle) || !nextId()) return;
  open(nextId());
  queue.tidy();
}

async function sync() {
  const query = new URLSearchParams([...place, ["held", heldIds().slice(0, HELD).join()]]);
  const state = await ask(`/desk/queue/?${query}`);
  outdate(["*"], state.seq);
  for (const entry of state.held) take(entry);
  for (const entry of state.page) take(entry, { onPage: true });
  for (const id of state.gone) {
    known.delete(id);
    queue.withdraw(id);
    if (id === openId) open(undefined);
  }
  queue.setMore(state.more);
  status.showSummary(state);
  refreshOpen().catch(() => {});
  openIfIdle();
  sayWhatIsOpen();
  prefetch();
}

function receive(message) {
  if (message.type === "summary") status.showSummary(message);
  // The socket says nothing of other groups' requests, so an empty desk asks whether any wait.
  if (message.type === "alive" && !openId && !document.hidden) sync().catch(() => {});
  if (message.type === "viewers") {
    viewers.set(message.viewers);
    prefetch();
  }
  if (message.type !== "entries") return;
  outdate(message.outdated, message.seq);
  // Only the server knows what matches a search, or belongs on a later page.
  const isNew = ({ id }) => place.size && !queue.holds(id) && !heldIds().includes(id);
  const nothingToDo = !queue.waitingIds().length && !card.hasWords();
  for (const entry of message.entries) if (!isNew(entry)) take(entry);
  if (message.entries.some((entry) => entry.waiting && isNew(entry))) sync().catch(() => {});
  else topUp();
  if (message.entries.length) openIfIdle(nothingToDo);
  if ([openId, "*"].some((id) => message.outdated.includes(id)) || message.entries.some(({ id }) => id === openId)) {
    refreshOpen().catch(complain);
  }
  if (message.outdated.length) prefetch();
}

let toppingUp = null;
function topUp() {
  if (!queue.hasMore() || queue.waitingIds().length > LOW) return;
  toppingUp ??= sync().catch(() => {}).finally(() => (toppingUp = null));
}

async function answer(form, submitter) {
  const body = new URLSearchParams(new FormData(form, submitter));
  body.set("viewed_ms", card.viewedMs());
  answering = card.current().dataset.id;
  form.ariaBusy = "true";
  try {
    const { applied, stay, entry, outdated } = await ask(form.action, body);
    outdate(outdated, entry.seq);
    status.showProblem("");
    if (!applied || stay) {
      take({ ...entry, card: undefined });
      if (entry.id === openId) card.show(entry.card, { reply: true });
      return;
    }
    take(entry);
    status.showResult(known.get(entry.id));
    if (entry.waiting) answered.set(entry.id, entry.version);
    if (entry.id === openId) open(nextId());
    queue.tidy();
    topUp();
  } catch (error) {
    const unsure = "The server did not answer, so your decision may not have been recorded. It is safe to try again.";
    status.showProblem(error instanceof Refusal ? error.message : unsure);
  } finally {
    answering = null;
    form.ariaBusy = null;
  }
}

desk.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (form !== card.form()) return;
  event.preventDefault();
  if (answering || form.inert) return;
  const needsReason = ["decline", "return"].includes(submitter.value) && !form.elements.reason.value.trim();
  if (needsReason) card.arm(submitter.value);
  else answer(form, submitter);
});

desk.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const id = link.closest("[data-id]:not(.request)")?.dataset.id;
  if (id || link.matches("[data-cancel]")) open(id ?? openId);
  else if (link.matches("[data-next]")) open(nextId());
  else if (link.id === "back") {
    desk.dataset.view = "queue";
    setAddress("/");
    sayWhatIsOpen();
  } else return;
  event.preventDefault();
});

function tick() {
  showTimes(desk);
  const held = new Set(heldIds());
  for (const [id, entry] of known) {
    // Kept for a while, so that a slow reply cannot bring back an older state.
    entry.idleSince = held.has(id) ? null : (entry.idleSince ?? Date.now());
    if (entry.idleSince && Date.now() - entry.idleSince > KEEP_MS) known.delete(id);
  }
  // Folded into "*", which errs on the side of fetching a card again.
  if (outdatedAt.size > 10 * HELD) {
    const latest = Math.max(...outdatedAt.values());
    outdatedAt.clear();
    outdate(["*"], latest);
  }
}

desk.toggleAttribute("data-scripted", true);
queue.mark(openId);
tick();
setInterval(tick, 1000);
document.addEventListener("visibilitychange", sayWhatIsOpen);
listen({
  tick: () => queue.tick(openId),
  move(step) {
    const id = queue.neighbour(openId, step) ?? (step > 0 && card.form()?.querySelector("[data-next]") && nextId());
    if (id) open(id);
  },
});
connect({ sync, receive });
