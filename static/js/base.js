// What every page shares: the viewer's zone, menus, dialogs, and telling people when a background request fails.
// A button with data-open="ID" opens that <dialog>; one with data-close closes the dialog around it.
// htmx swaps in a 409 or 422 that is HTML. Other failures show in the toast, unless the page calls preventDefault().
(() => {
  "use strict";

  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  document.cookie = `okayed_zone=${zone}; path=/; max-age=31536000; samesite=lax`;

  const openMenus = () => document.querySelectorAll("details.menu[open]");

  document.addEventListener("click", ({ target }) => {
    for (const menu of openMenus()) menu.open = menu.contains(target);
    const opener = target.closest("[data-open]");
    if (opener) document.getElementById(opener.dataset.open).showModal();
    target.closest("[data-close]")?.closest("dialog").close();
  });

  document.addEventListener("keydown", ({ key }) => {
    if (key !== "Escape") return;
    for (const menu of openMenus()) {
      menu.open = false;
      menu.querySelector("summary").focus();
    }
  });

  const toast = document.getElementById("toast");
  let failedPath = null;

  function report(event, message) {
    if (event.defaultPrevented) return;
    failedPath = event.detail.pathInfo.requestPath;
    toast.hidden = false;
    toast.firstElementChild.textContent = message;
  }

  const hasType = (xhr, type) => xhr.getResponseHeader("Content-Type")?.startsWith(type);

  toast.querySelector("button").addEventListener("click", () => (toast.hidden = true));

  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    if ([409, 422].includes(detail.xhr.status) && hasType(detail.xhr, "text/html")) {
      detail.shouldSwap = true;
      detail.isError = false;
    }
  });

  // On the window, so that a page's own listeners come first.
  window.addEventListener("htmx:responseError", (event) => {
    const { xhr } = event.detail;
    report(event, hasType(xhr, "text/plain") ? xhr.responseText : `The server answered with error ${xhr.status}.`);
  });
  window.addEventListener("htmx:sendError", (event) => report(event, "The server cannot be reached."));
  window.addEventListener("htmx:afterRequest", ({ detail }) => {
    if (detail.successful && detail.pathInfo.requestPath === failedPath) toast.hidden = true;
  });
})();
