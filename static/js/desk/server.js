// Asks the server for things, and turns its markup into elements.
import { showTimes } from "./times.js";

const { csrf } = document.getElementById("desk").dataset;

export class Refusal extends Error {}

export async function ask(path, body) {
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    body,
    headers: { "HX-Request": "true", "HX-Current-URL": location.href, "X-CSRFToken": csrf },
    signal: AbortSignal.timeout(20_000),
  });
  const signIn = response.headers.get("HX-Redirect");
  if (signIn) {
    location.assign(signIn);
    throw new Refusal("You are signed out.");
  }
  if (response.ok) return response.json();
  if (response.status === 403 && !body) location.reload(); // No longer a reviewer.
  const isText = response.headers.get("Content-Type")?.startsWith("text/plain");
  if (response.status < 500 && isText) throw new Refusal(await response.text());
  throw new Error(`The server answered with error ${response.status}.`);
}

export function element(markup) {
  const parsed = document.adoptNode(new DOMParser().parseFromString(markup, "text/html").body.firstElementChild);
  showTimes(parsed);
  return parsed;
}
