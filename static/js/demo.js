// Keeps the shop's chat current: while the assistant or a supervisor is busy, one long poll follows another.
(() => {
  "use strict";

  const RETRY_MS = 2000;
  const chat = document.getElementById("chat");
  const composer = document.getElementById("composer");
  const refresh = () => htmx.trigger(chat, "refresh");
  let timer;

  function watch(delay) {
    clearTimeout(timer);
    if (chat.querySelector("[data-busy]")) timer = setTimeout(refresh, delay);
  }

  chat.addEventListener("htmx:afterRequest", ({ detail }) => {
    if (detail.requestConfig.elt === chat) watch(detail.successful ? 50 : RETRY_MS);
  });

  document.addEventListener("htmx:afterRequest", ({ detail }) => {
    if (detail.requestConfig.verb !== "post" || !detail.successful) return;
    // Anything typed while the message was on its way stays.
    if (composer.message.value === detail.requestConfig.parameters.message) composer.reset();
    if (matchMedia("(pointer: fine)").matches) composer.message.focus();
    chat.scrollTop = 0;
    refresh();
  });

  document.addEventListener("DOMContentLoaded", () => watch(50));
})();
