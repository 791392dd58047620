// Which colleagues have which request open.
const list = new Intl.ListFormat("en");
let names = {};

export const isTaken = (id) => id in names;

export function set(viewers) {
  names = viewers;
  show();
}

export function show() {
  for (const slot of document.querySelectorAll("[data-viewers]")) {
    const people = names[slot.closest("[data-id]").dataset.id] ?? [];
    const brief = `${people[0]}${people.length > 1 ? ` +${people.length - 1}` : ""} viewing`;
    const full = `${list.format(people)} ${people.length > 1 ? "are" : "is"} also viewing`;
    const text = people.length ? { brief, full }[slot.dataset.viewers] : "";
    if (slot.textContent !== text) slot.textContent = text;
  }
}
