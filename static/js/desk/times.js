// Keeps ages and time left current, and shows clock times in the viewer's zone.
const UNITS = [["d", 86_400, 2], ["h", 3_600, 1], ["min", 60, 1]];
const SOON_MS = 15 * 60_000;

export const clock = (moment) => moment.toLocaleTimeString("en-GB", { hour: "2-digit", minute: "2-digit" });

function duration(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const [unit, size] = UNITS.find(([, size, least]) => seconds >= size * least) ?? ["s", 1];
  return `${Math.floor(seconds / size)} ${unit}`;
}

function words(show, moment) {
  if (show === "age") return duration(Date.now() - moment);
  if (show === "left") return duration(moment - Date.now());
  const today = moment.toDateString() === new Date().toDateString();
  return today ? clock(moment) : `${clock(moment)} on ${moment.toLocaleDateString("en-GB", { dateStyle: "medium" })}`;
}

export function showTimes(root) {
  for (const time of root.querySelectorAll("time[data-show]")) {
    const moment = new Date(time.dateTime);
    const text = words(time.dataset.show, moment);
    if (time.textContent !== text) time.textContent = text;
    time.toggleAttribute("data-soon", time.dataset.show === "left" && moment - Date.now() < SOON_MS);
  }
}
