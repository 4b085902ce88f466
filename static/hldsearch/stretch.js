// Finding, tinting and marking a stretch of lines, whether they are shown as lines or rendered.
export const rendered = document.querySelector(".rendered");

const band = Object.assign(document.createElement("div"), { className: "chosen band" });
let tinted;

// Rendered text has an empty element where each line starts.
function rangeOf(first, last) {
  const [start, after] = [first, last + 1].map((number) => document.getElementById(`L${number}`));
  if (!start) return null;
  const range = new Range();
  range.selectNodeContents(first === 0 ? start : (rendered ?? document.querySelector(".lines") ?? start));
  if (first > 0) range.setStartBefore(start);
  if (after && last > 0) range.setEndBefore(after);
  return range;
}

function textsIn(range) {
  const walker = document.createTreeWalker(range.commonAncestorContainer, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) {
    const text = walker.currentNode;
    if (range.intersectsNode(text) && !text.parentElement.closest(".number, .cut, .page, .noted, button")) texts.push(text);
  }
  return texts;
}

function boxesOf(first, last) {
  const range = rangeOf(first, last);
  if (!range) return [];
  const pictures = [...rendered.querySelectorAll("img")].filter((picture) => range.intersectsNode(picture));
  const isFolded = (text) => text.parentElement.closest("details:not([open])") && !text.parentElement.closest("summary");
  const texts = textsIn(range).filter((text) => text.data.trim() && !isFolded(text));
  const ends = [texts[0], texts.at(-1)].filter(Boolean).map((text) => {
    const around = new Range();
    around.selectNode(text);
    return around;
  });
  return [...ends, ...pictures].map((each) => each.getBoundingClientRect()).filter((box) => box.height);
}

function placeBand() {
  const boxes = tinted?.[0] > 0 ? boxesOf(...tinted) : [];
  if (!boxes.length) return band.remove();
  rendered.append(band);
  const top = Math.min(...boxes.map((box) => box.top));
  band.style.top = `${top - rendered.getBoundingClientRect().top - 3}px`;
  band.style.height = `${Math.max(...boxes.map((box) => box.bottom)) - top + 6}px`;
}

export function tint(lines) {
  const [first, last] = (tinted = lines) ?? [];
  if (rendered) return placeBand();
  for (const line of document.querySelectorAll(".line")) {
    line.classList.toggle("chosen", line.dataset.line >= first && line.dataset.line <= last);
  }
}

// Rendering drops these characters, and may break a line anywhere.
function patternFor(words, edge) {
  const signs = [...words.replace(/[\\*_`]/g, "").trim()].map((sign) => (/\s/.test(sign) ? "\\s*" : sign.replace(/[$()+./?[\]^{|}]/, "\\$&")));
  const pattern = signs.filter((sign, index) => sign !== "\\s*" || sign !== signs[index - 1]).join("[\\\\*_`]*") || words.replace(/[\\*]/g, "\\$&");
  return new RegExp(edge ? `(?<![\\p{L}\\p{N}])${pattern}(?![\\p{L}\\p{N}])` : pattern, "gu");
}

// Gives the marks in order. A match may run through several colours of code.
export function mark(lines, strings) {
  const range = rangeOf(...lines);
  const texts = range ? textsIn(range) : [];
  const whole = texts.map((text) => text.data).join("");
  const isMarked = new Uint8Array(whole.length);
  for (const words of strings) {
    const asWords = [...whole.matchAll(patternFor(words, true))];
    for (const found of asWords.length ? asWords : whole.matchAll(patternFor(words, false))) {
      isMarked.fill(1, found.index, found.index + found[0].length);
    }
  }
  const marks = [];
  let offset = 0;
  for (let text of texts) {
    const end = offset + text.length;
    while (offset < end) {
      const change = isMarked.subarray(offset, end).indexOf(1 - isMarked[offset]);
      const rest = change < 0 ? null : text.splitText(change);
      if (isMarked[offset] && text.data.trim()) {
        marks.push(document.createElement("mark"));
        text.replaceWith(marks.at(-1));
        marks.at(-1).append(text);
      }
      offset += text.length;
      text = rest;
    }
  }
  return marks;
}

export function unfold(element) {
  for (let fold = element.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
}

export const showsNothing = () => Boolean(rendered) && !band.isConnected;

if (rendered) new ResizeObserver(placeBand).observe(rendered);
