// The open request: putting it on the page, and choosing an answer to it.
import { element } from "./server.js";
import * as viewers from "./viewers.js";

const SETTLE_MS = 450;
const CHANGED_MS = 1500;
const VERBS = { approve: "approve", decline: "decline", return: "send back" };
const pane = document.getElementById("open");
const drafts = new Map(); // By request: what was typed on a card that was then left.
let shownAt = performance.now();

export const current = () => pane.firstElementChild;
export const form = () => pane.querySelector("form");
export const button = (answer) => pane.querySelector(`.bar-buttons [value="${answer}"]`);
export const viewedMs = () => Math.min(Math.round(performance.now() - shownAt), 2 ** 31 - 1);
export const hasWords = () => [...pane.querySelectorAll(".bar-words input, #lift_reason")].some((input) => input.value);
export const clear = () => pane.replaceChildren();

// Unless the card is the server's reply to the form, what was typed for the same request is kept.
export function show(markup, { reply = false } = {}) {
  const [old, fresh] = [current(), element(markup)];
  const same = old?.dataset.id === fresh.dataset.id;
  const revised = same && old.dataset.revision !== fresh.dataset.revision;
  const focused = pane.contains(document.activeElement) ? document.activeElement : null;
  const scrolled = same && !revised ? old.firstElementChild.scrollTop : 0;
  if (old && !same && hasWords()) drafts.set(old.dataset.id, old.querySelectorAll(".bar-words input"));
  pane.replaceChildren(fresh);
  if (fresh.querySelector(".bar-buttons button")) drafts.get(fresh.dataset.id)?.forEach(keep);
  drafts.delete(fresh.dataset.id);
  fresh.firstElementChild.scrollTop = scrolled;
  viewers.show();

  if (same && !reply) {
    for (const input of old.querySelectorAll(".bar-words input")) keep(input);
    fresh.querySelector(".bar-changed").hidden = !revised;
  }
  if (!same || revised) shownAt = performance.now();
  settle(revised ? CHANGED_MS : SETTLE_MS);

  const typing = same && focused?.id && fresh.querySelector(`input#${focused.id}`);
  const target = fresh.querySelector("[autofocus]") || typing || (focused && fresh);
  target?.focus({ preventScroll: true });
}

// For the card on show. If only its warnings differ, the form stays, but an approval must be readied again.
export function update(markup) {
  const [old, fresh] = [current(), element(markup)];
  const differs = (name) => old?.dataset[name] !== fresh.dataset[name];
  if (differs("id") || differs("version")) return show(markup);
  if (!differs("warnings")) return;
  if (!old.querySelector(".bar-buttons button")) return show(markup);
  old.dataset.warnings = fresh.dataset.warnings;
  old.querySelector(".request-body").replaceWith(fresh.querySelector(".request-body"));
  if (document.activeElement.matches('.bar-buttons [value^="approve"]')) old.focus();
  settle(SETTLE_MS);
}

function keep({ id, value }) {
  const input = pane.querySelector(`#${id}`);
  if (!input || !value) return;
  input.value = value;
  input.closest(".bar-words").hidden = false;
  form().dataset.mode = "";
}

// A click that was meant for the card before must not land on this one.
function settle(ms) {
  const bar = form();
  bar.toggleAttribute("data-settling", true);
  setTimeout(() => bar.removeAttribute("data-settling"), ms);
}

// Readies an answer, so that Enter gives it. It lives in the card's own form, and goes when the card does.
export function arm(answer) {
  if (!button(answer)) return;
  disarm();
  const bar = form();
  bar.dataset.mode = answer;
  button(answer).toggleAttribute("data-armed", true);
  bar.querySelector(".bar-quick").hidden = answer !== "decline";
  bar.querySelector(".bar-prompt").textContent = `${answer === "approve" ? "Press" : "Give a reason, then"} Enter to ${VERBS[answer]}`;
  (answer === "approve" ? button(answer) : bar.elements.reason).focus();
}

export function disarm() {
  const bar = form();
  if (!bar?.dataset.mode) return;
  button(bar.dataset.mode).removeAttribute("data-armed");
  delete bar.dataset.mode;
  bar.querySelector(".bar-quick").hidden = true;
  bar.querySelector(".bar-prompt").textContent = "";
}

pane.addEventListener("click", ({ target }) => {
  const quick = target.closest("[data-reason]");
  if (!quick) return;
  form().elements.reason.value = quick.dataset.reason;
  form().elements.reason.focus();
});

// Approve is armed only while it has the focus.
pane.addEventListener("focusout", ({ target }) => {
  if (target.matches('[value="approve"][data-armed]')) disarm();
});
