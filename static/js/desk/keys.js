// The keyboard: two keys a decision.
import * as card from "./card.js";

export function listen({ move, tick }) {
  const letters = {
    j: () => move(1),
    k: () => move(-1),
    a: () => card.arm("approve"),
    d: () => card.arm("decline"),
    s: () => card.arm("return"),
    e: () => card.button("amend")?.click(),
    x: tick,
    D: () => document.getElementById("several-why").focus(),
    "/": () => document.getElementById("search").focus(),
    "?": () => document.getElementById("keys").showModal(),
  };

  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (document.querySelector("dialog[open], :popover-open")) return;
    const typing = event.target.matches("input:not([type=checkbox]), textarea, select");
    const letter = event.getModifierState("CapsLock") && !event.shiftKey ? event.key.toLowerCase() : event.key;
    const action = inForm(event) ?? (typing ? null : letters[letter]);
    const ignored = event.repeat && !"jk".includes(event.key) && (action || event.key === "Enter");
    if (action || ignored) event.preventDefault();
    if (action && !ignored) action();
  });
}

function inForm({ key, shiftKey, target }) {
  const form = card.form();
  if (key === "Escape") {
    return () => {
      card.disarm();
      form?.querySelector("[data-cancel]")?.click();
      card.current()?.focus();
    };
  }
  if (key === "Enter" && !shiftKey && target.matches(".bar-edits textarea")) return () => card.button("review_amount").click();
  // One Enter asks for the confirmation, so a doubled one would approve a change unread.
  if (key === "Enter" && target.matches('[data-settling] [value="approve_amount"]')) return () => {};
  if (!form?.contains(target) || !target.matches("input:not(#lift_reason)")) return null;
  const { mode } = form.dataset;
  if (key === "Enter" && !("amending" in form.dataset)) {
    if (mode) return () => card.button(mode).click();
    // A reason is for turning a request down. A note goes with any answer.
    return () => (target.id === "reason" ? card.arm("decline") : card.current().focus());
  }
  const quick = mode === "decline" && target.id === "reason" && !target.value && /^[1-9]$/.test(key);
  const choice = quick && form.querySelectorAll("[data-reason]")[key - 1];
  return choice ? () => choice.click() : null;
}
