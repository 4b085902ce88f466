// Choosing the lines that #L12 or #L12-L16 names, and copying a link, a Citation or a quote for them.
import { copy, tell } from "./notices.js";

const bar = document.getElementById("chosen");
const askedLine = new URLSearchParams(location.search).get("line");
let anchor;
let cited;

function chosen() {
  const [, first, last = first] = location.hash.match(/^#L(\d+)(?:-L(\d+))?$/) ?? [];
  return first === undefined ? null : [Number(first), Number(last)].sort((a, b) => a - b);
}

function choose(fragment) {
  history.replaceState(null, "", location.pathname + location.search + fragment);
  show();
}

// Asked for ahead of the click, since some browsers allow copying only in direct answer to one.
async function cite(first, last) {
  try {
    const answer = await (await fetch(`?cite=${first}-${last}`)).json();
    return answer.detail || matchesThePage(answer) ? answer : { detail: "These lines have changed. Reload the page." };
  } catch {
    return { detail: "The server did not answer." };
  }
}

function matchesThePage({ text, clipped }) {
  const lines = [...document.querySelectorAll(".line.chosen .text")];
  const [first, last] = chosen() ?? [];
  if (clipped || lines.length !== last - first + 1 || lines.some((line) => line.querySelector(".cut"))) return true;
  // HTML cannot carry these characters as they are.
  const plain = (written) => written.replace(/[\r\n\0]/g, "");
  return plain(lines.map((line) => line.textContent).join("")) === plain(text);
}

function show() {
  const [first, last] = chosen() ?? [];
  for (const line of document.querySelectorAll(".line")) {
    line.classList.toggle("chosen", line.dataset.line >= first && line.dataset.line <= last);
  }
  for (const block of document.querySelectorAll(".rendered > [data-first]")) {
    block.classList.toggle("chosen", block.dataset.first <= last && block.dataset.end > first);
  }
  for (const view of document.querySelectorAll(".views a:not([data-original])")) view.hash = chosen() ? location.hash : "";
  bar.hidden = first === undefined;
  if (bar.hidden) return;
  bar.querySelector("strong").textContent = first === last ? `L${first}` : `L${first}–${last}`;
  cited = cite(first, last);
}

function open() {
  show();
  const [first] = chosen() ?? [];
  if (first === undefined) return;
  anchor = first;
  const start = document.getElementById(`L${first}`);
  if (start) start.scrollIntoView({ block: "center" });
  // The server never sees the fragment, so a line on another page has to be asked for.
  else if (document.querySelector(".pager") && askedLine !== String(first)) location.replace(`?line=${first}${location.hash}`);
  else if (document.querySelector(".line")) tell(`There is no line ${first} here any more.`);
}

function chooseUpTo(number, extend) {
  if (!extend || anchor === undefined) anchor = number;
  const [first, last] = [anchor, number].sort((a, b) => a - b);
  choose(first === last ? `#L${first}` : `#L${first}-L${last}`);
}

addEventListener("click", async (event) => {
  const { target } = event;
  if (target.matches("a.number") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    chooseUpTo(Number(target.textContent), event.shiftKey);
  } else if (target.matches("[data-copies]")) {
    const answer = await cited;
    if (answer.detail && target.dataset.copies === "link") copy(location.href);
    else if (answer.detail) tell(answer.detail);
    else copy(answer[target.dataset.copies]);
  }
});

addEventListener("keydown", (event) => {
  if (!chosen() || event.target.matches("input") || document.getElementById("help").open) return;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const moving = chosen().find((end) => end !== anchor) ?? anchor;
  const next = step && event.shiftKey && document.querySelector(`.line#L${moving + step}`);
  if (event.key === "Escape") choose("");
  else if (next) {
    event.preventDefault();
    chooseUpTo(moving + step, true);
    next.scrollIntoView({ block: "nearest" });
  }
});

addEventListener("hashchange", open);
if (askedLine && !location.hash) history.replaceState(null, "", `#L${askedLine}`);
open();
