const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const filter = document.querySelector(".filter");

// Hide the checks with another verdict, and whatever is left with none.
function show(verdict) {
  for (const check of all("[data-verdict]")) check.hidden = Boolean(verdict) && check.dataset.verdict !== verdict;
  for (const group of all("[data-group]")) {
    group.hidden = Boolean(verdict) && !group.querySelector("[data-verdict]:not([hidden])");
  }
  if (verdict) for (const found of all(":is(.topic, .claim):not([hidden])")) found.open = true;
  for (const choice of filter.elements.verdict) choice.checked = choice.value === verdict;
  const notice = document.querySelector(".filtered");
  notice.hidden = !verdict;
  notice.firstElementChild.textContent = verdict;
}

// Open what a link points to, and everything around it. Return it if it was folded away.
function reveal(hash) {
  const target = document.getElementById(decodeURIComponent(hash.slice(1)));
  if (!target) return null;
  const wasShown = target.checkVisibility();
  if (target.closest("[hidden]")) show("");
  for (let part = target; part; part = part.parentElement) if (part.matches("details")) part.open = true;
  return wasShown ? null : target;
}

// The page holds each figure and its numbers, so that they can be saved without the folder around it.
async function save(link) {
  const image = link.closest(".drawing")?.querySelector("img");
  const bytes = text => Uint8Array.from(text, letter => letter.charCodeAt(0));
  const content = link.dataset.packed
    ? new Blob([bytes(atob(link.dataset.packed))]).stream().pipeThrough(new DecompressionStream("gzip"))
    : decodeURIComponent(image.src.slice(image.src.indexOf(",") + 1));
  const blob = new Blob([await new Response(content).arrayBuffer()], { type: "application/octet-stream" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: link.download }).click();
}

document.addEventListener("click", event => {
  const link = event.target.closest("a");
  if (link?.matches("[data-packed], [data-image]")) {
    event.preventDefault();
    save(link);
  } else if (link?.hash) {
    remember();
    reveal(link.hash);
  }
});

// Back returns to the filter and the place that the reader left. The browser would only go to the earlier link's target.
function remember() {
  history.replaceState({ top: scrollY, verdict: filter?.elements.verdict.value }, "");
}

function arrive() {
  // An address that was typed or sent may point to something folded away, where the browser could not scroll.
  if (!history.state) return reveal(location.hash)?.scrollIntoView();
  if (filter) show(history.state.verdict);
  if (!history.state.verdict) reveal(location.hash);
  scrollTo(history.state);
}
for (const event of ["hashchange", "load"]) addEventListener(event, arrive);

if (filter) {
  filter.hidden = false;
  filter.reset();
  filter.addEventListener("change", event => {
    show(event.target.value);
    remember();
  });
  for (const button of all("button", filter)) {
    button.addEventListener("click", () => all(".topic, .claim").forEach(part => (part.open = Boolean(button.value))));
  }
}

// Paper cannot be clicked, so whatever is printed has its settings with it.
let unfolded = [];
addEventListener("beforeprint", () => {
  unfolded = all(".settings:not([open])");
  for (const part of unfolded) part.open = true;
});
addEventListener("afterprint", () => unfolded.forEach(part => (part.open = false)));
