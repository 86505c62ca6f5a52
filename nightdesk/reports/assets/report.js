"use strict";
// Without this script the panels still open, as link targets.
document.documentElement.classList.add("scripted");
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const cited = all(".cited");
let opener = null, panel = null;

function close() {
  if (!panel) return;
  panel.hidden = true;
  opener.setAttribute("aria-expanded", "false");
  panel = null;
}

function open(link) {
  close();
  opener = link;
  panel = document.getElementById(link.hash.slice(1));
  panel.hidden = false;
  link.setAttribute("aria-expanded", "true");
  for (const text of all(".source", panel)) {
    const marks = all("mark", text), last = marks.at(-1);
    if (!last) continue;
    const height = last.offsetTop + last.offsetHeight - marks[0].offsetTop;
    text.scrollTop = marks[0].offsetTop - Math.max(8, (text.clientHeight - height) / 2);
  }
  panel.focus({preventScroll: true});
  link.scrollIntoView({block: "nearest", inline: "nearest"});
  const sheet = panel.getBoundingClientRect(), words = link.getBoundingClientRect();
  if (sheet.left === 0 && words.bottom > sheet.top) scrollBy(0, Math.min(words.top - 12, words.bottom - sheet.top + 12));
}

function leave() {
  close();
  opener.focus({preventScroll: true});
}

function step(by) {
  const side = by > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const from = panel ? opener : document.activeElement.closest(".opens");
  const ahead = cited.filter(link => !link.matches(".faded") && (!from || from.compareDocumentPosition(link) & side));
  if (ahead.length) open(ahead.at(by > 0 ? 0 : -1));
}

document.addEventListener("click", event => {
  const hit = event.target.closest(".opens, a.note, .close, [data-step]");
  if (!hit || event.ctrlKey || event.metaKey || event.shiftKey) return;
  // A note's number opens the sentence that it follows, or else its own quote.
  const link = hit.matches(".note") ? sentenceOf(hit) ?? document.querySelector(`${hit.hash} .opens`) : hit;
  if (!link) return;
  event.preventDefault();
  if (hit.dataset.step) step(Number(hit.dataset.step));
  else if (hit.matches(".close")) leave();
  else open(link);
});

function sentenceOf(note) {
  const target = document.querySelector(`${note.hash} .opens`)?.hash;
  let before = note.parentElement;
  while (before && !before.matches(".cited")) before = before.previousElementSibling;
  return before && (before.hash === target || !target) ? before : null;
}

document.addEventListener("keydown", event => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const by = {j: 1, k: -1}[event.key.toLowerCase()];
  if (by) step(by);
  else if (event.key === "Escape" && panel) leave();
});

const filters = document.querySelector(".filters");
if (filters) {
  const hint = filters.querySelector(".hint"), usual = hint.textContent;
  filters.hidden = false;
  filters.addEventListener("click", event => {
    const button = event.target.closest("button");
    if (!button) return;
    button.setAttribute("aria-pressed", button.getAttribute("aria-pressed") !== "true");
    const wanted = all('[aria-pressed="true"]', filters).map(pressed => pressed.dataset.label);
    for (const link of cited) link.classList.toggle("faded", wanted.length > 0 && !wanted.includes(link.dataset.label));
    for (const part of all("article :is(p, li, blockquote, tr)")) {
      part.classList.toggle("left-out", part.querySelector(".faded") !== null && !part.querySelector(".cited:not(.faded)"));
    }
    const shown = cited.filter(link => !link.matches(".faded")).length;
    hint.textContent = wanted.length ? `Showing ${shown} of ${cited.length} cited sentences.` : usual;
  });
}

for (const link of all(".opens")) link.setAttribute("aria-haspopup", "dialog");
const linked = all(".opens").find(link => link.hash === location.hash);
if (linked) open(linked);
