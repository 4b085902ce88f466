// More lines around a hit, in place.
import { tell } from "./notices.js";

const MORE_LINES = 8;

function row(number, text) {
  const element = (className, textContent) => Object.assign(document.createElement("span"), { className, textContent });
  const line = Object.assign(document.createElement("div"), { className: "line context" });
  line.dataset.line = number;
  line.append(element("number", number), element("text", text));
  return line;
}

async function read(card, line) {
  const { collection, path } = card.dataset;
  const response = await fetch(`/api/sources/read/?${new URLSearchParams({ collection, path, line, context: MORE_LINES })}`);
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

export async function showMoreContext(block) {
  const lines = block.querySelector(".lines");
  const button = block.querySelector("[data-more]");
  const edges = () => [lines.firstElementChild, lines.lastElementChild].map((line) => Number(line.dataset.line));
  const [first, last] = edges();
  try {
    const [{ before }, { after }] = await Promise.all([first, last].map((line) => read(block.closest(".card"), line)));
    // A second click may have been answered first.
    if (String(edges()) !== String([first, last])) return;
    lines.prepend(...before.map((text, index) => row(first - before.length + index, text)));
    lines.append(...after.map((text, index) => row(last + 1 + index, text)));
    for (const line of lines.children) line.classList.remove("blank");
    if (!before.length && !after.length) tell("That is the whole Source.");
    else button.focus({ preventScroll: true });
  } catch {
    tell("These lines could not be read. The Source may have changed.");
  }
}
