// The lines around the queue: how many wait, the last result, and what went wrong.
import { element } from "./server.js";

const last = document.getElementById("last");
const toast = document.getElementById("toast");
let summarySeq = 0;

export function showSummary({ seq, summary }) {
  if (seq < summarySeq) return;
  summarySeq = seq;
  const shown = element(summary);
  document.getElementById("summary").replaceChildren(shown);
  const { count } = shown.dataset;
  document.title = `${count === "0" ? "" : `(${count}) `}Desk · Okayed`;
}

export const lastId = () => last.firstElementChild?.dataset.id;

export function showResult({ result }) {
  last.replaceChildren(...(result ? [element(result)] : []));
}

export function showProblem(message) {
  toast.hidden = !message;
  toast.firstElementChild.textContent = message;
}
