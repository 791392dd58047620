// On a phone the filters start folded, so that the results are in sight.
if (matchMedia("(max-width: 720px)").matches && !document.querySelector(".folded-filters .field-error")) {
  document.querySelector(".folded-filters").open = false;
}
