// More lines around a hit, in place. All that is shown comes from one read, so from one version.
import { tell } from "./notices.js";

const MORE_LINES = 8;
const MOST_LINES = 50;
const CHARACTERS = 900;

const element = (name, className, ...children) => {
  const made = Object.assign(document.createElement(name), { className });
  made.append(...children);
  return made;
};

function marked(text, marks) {
  if (!marks.length) return [text];
  const any = marks.toSorted((a, b) => b.length - a.length).map((mark) => mark.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return text.split(new RegExp(`(${any.join("|")})`)).map((piece, index) => (index % 2 ? element("mark", "", piece) : piece));
}

function row(number, text, marks, url) {
  const shown = text.length > CHARACTERS ? `${text.slice(0, CHARACTERS)}…` : text;
  const content = element(url ? "a" : "span", "text", ...marked(shown, url ? marks : []));
  if (url) Object.assign(content, { href: url, tabIndex: -1, draggable: false });
  const line = element("div", `line code${url ? "" : " context"}`, element("span", "number", number), content);
  line.dataset.line = number;
  return line;
}

async function read(block, place) {
  const { collection, path } = block.closest(".hit").dataset;
  const response = await fetch(`/api/sources/read/?${new URLSearchParams({ collection, path, ...place })}`);
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

// The hit's own lines must have its Citation still, and be the ones that were just read.
async function stillStands(block, around, lines) {
  const { citation, first, last } = block.dataset;
  if (first === last) return around.citation === citation;
  const own = await read(block, { start: first, end: last });
  const agrees = (text, index) => [undefined, text.slice(0, CHARACTERS)].includes(lines.get(Number(first) + index)?.slice(0, CHARACTERS));
  return own.citation === citation && own.text.split("\n").every(agrees);
}

export async function showMoreContext(block) {
  const parts = block.querySelector(".parts");
  const link = block.querySelector(".result");
  const asked = new URLSearchParams(link.search);
  const line = Number(asked.get("at"));
  const reach = Math.max(0, ...[...parts.children].map((part) => Math.abs(part.dataset.line - line)));
  const context = Math.min(reach + MORE_LINES, MOST_LINES);
  const column = Number(asked.get("column") ?? 1);
  try {
    const around = await read(block, { line, context, column });
    const { before, after } = around;
    const lines = new Map([...before, around.text, ...after].map((text, index) => [line - before.length + index, text]));
    if (!(await stillStands(block, around, lines))) return tell("This Source has changed since the search. Search again.");
    if (column > 1) lines.set(line, `…${around.text}`);
    const { first, last } = block.dataset;
    const others = new Map([...parts.querySelectorAll("a.text")].map((a) => [Number(a.parentNode.dataset.line), a.href]));
    const urlOf = (number) => (number >= first && number <= last ? link.href : others.get(number));
    const marks = [link.href, ...others.values()].flatMap((url) => new URL(url).searchParams.getAll("mark"));
    parts.replaceChildren(...[...lines].map(([number, text]) => row(number, text, marks, text.trim() && urlOf(number))));
    if (context === MOST_LINES || Math.max(before.length, after.length) < context) {
      link.focus({ preventScroll: true });
      block.querySelector("[data-more]").hidden = true;
    }
  } catch {
    tell("These lines could not be read. The Source may have changed.");
  }
}
