// Choosing the lines that #L12 or #L12-L16 names, and copying them, a link, a Citation or a quote.
import { copy, tell } from "./notices.js";
import { mark, rendered, showsNothing, tint, unfold } from "./stretch.js";

const NUMBER = "a.number, .rendered [data-last]";
const THOUSANDS = /(?<=\b\d{1,3}|L\d{1,3})[,.'’\s](?=\d{3}\b)/g;
const bar = document.getElementById("chosen");
const pager = document.querySelector(".pager");
const numbers = [...document.querySelectorAll(NUMBER)];
const asked = new URLSearchParams(location.search);
let anchor;
let awaitsSecondTap = false;
let cited;
let offered;

const ascending = (a, b) => a - b;
const fragmentOf = (first, last) => (first === last ? `#L${first}` : `#L${first}-L${last}`);
// In rendered text, a number stands for a whole paragraph.
const linesOf = ({ dataset }) => [Number(dataset.line), Number(dataset.last ?? dataset.line)];

function chosen() {
  const [, first, last = first] = location.hash.match(/^#L(\d+)(?:-L(\d+))?$/) ?? [];
  return first === undefined ? null : [Number(first), Number(last)].sort(ascending);
}

function choose(fragment) {
  history.replaceState(null, "", location.pathname + location.search + fragment);
  // Shift with a click also selects text, up to the start of the last line, and Ctrl+C would copy that.
  getSelection().removeAllRanges();
  show();
}

// Asked for ahead of the click, since some browsers allow copying only in direct answer to one.
async function cite(first, last) {
  const onThePage = wholeLines(first, last);
  try {
    const answer = await (await fetch(`?cite=${first}-${last}&version=${rendered?.dataset.version ?? ""}`)).json();
    // More lines than a Citation covers can still be copied as text.
    if (answer.detail) return { ...answer, text: onThePage };
    if (answer.clipped) return { ...answer, text: onThePage, detail: "These lines are too long to copy whole." };
    // HTML cannot carry these characters as they are.
    const plain = (written) => written.replace(/[\r\n\0]/g, "");
    return onThePage === undefined || plain(onThePage) === plain(answer.text) ? answer : { detail: "These lines have changed. Reload the page." };
  } catch {
    return { detail: "The server did not answer.", text: onThePage };
  }
}

function wholeLines(first, last) {
  const lines = [...document.querySelectorAll(".line.chosen .text")];
  const areWhole = lines.length === last - first + 1 && !lines.some((line) => line.querySelector(".cut"));
  return areWhole ? lines.map((line) => line.textContent).join("\n") : undefined;
}

function show() {
  const [first, last] = chosen() ?? [];
  tint(chosen());
  for (const view of document.querySelectorAll(".views a:not([data-original])")) view.hash = chosen() ? location.hash : "";
  bar.hidden = first === undefined;
  bar.querySelector("[data-hint]").hidden = !awaitsSecondTap;
  if (bar.hidden) return;
  bar.querySelector("strong").textContent = first === last ? `L${first}` : `L${first}–${last}`;
  cited = cite(first, last);
}

// Headings have a prefix here, which an address that was made for the team's own site lacks.
function goToHeading() {
  const name = location.hash.replace(/^#(?:s-|user-content-)?/, "");
  if (!name || chosen() || document.getElementById(location.hash.slice(1))) return;
  const names = [name, name.toLowerCase()].map((each) => new URLSearchParams(`id=s-${each}`).get("id"));
  const id = names.find((each) => document.getElementById(each));
  if (id && `#${encodeURI(id)}` !== location.hash) location.replace(`#${id}`);
}

function open(strings = []) {
  goToHeading();
  const [first] = chosen() ?? [];
  const start = document.getElementById(`L${first}`);
  const marks = start ? mark(chosen(), strings) : [];
  const best = document.getElementById(`L${asked.get("at")}`) ?? start;
  const isFromBest = (each) => best.compareDocumentPosition(each) & Node.DOCUMENT_POSITION_FOLLOWING;
  const sought = marks.find(isFromBest) ?? marks.at(-1) ?? start;
  if (sought) unfold(sought);
  show();
  if (first === undefined) return;
  anchor = [first, first];
  // A match in a comment or in a link's address is only to be seen among the lines.
  const isUnseen = rendered && first > 0 && (showsNothing() || (strings.length && !marks.length));
  if (isUnseen && start && !asked.has("view")) location.replace(asLines(first));
  else if (sought) bringOnScreen(sought);
  // The server never sees the fragment, so a line on another page has to be asked for.
  else if (pager.querySelector("a") && asked.get("line") !== String(first)) location.replace(asLines(first));
  else {
    tell(`There is no line ${first} here.`);
    numbers.at(-1)?.scrollIntoView({ block: "center" });
    choose("");
  }
}

function asLines(line) {
  const parameters = new URLSearchParams(location.search);
  parameters.set("view", "lines");
  parameters.set("line", line);
  return `?${parameters}${location.hash}`;
}

// The browser scrolls to the fragment too, and pictures move the text as they load.
function bringOnScreen(element) {
  const scroll = () => element.scrollIntoView({ block: "center" });
  const untilTouched = new AbortController();
  const { signal } = untilTouched;
  for (const act of ["wheel", "pointerdown", "keydown", "hashchange"]) addEventListener(act, () => untilTouched.abort(), { signal });
  document.addEventListener("load", scroll, { capture: true, signal });
  addEventListener("load", () => requestAnimationFrame(scroll), { signal });
  scroll();
  offerToTheKeyboard(numbers.findLast((number) => linesOf(number)[0] <= chosen()[0]) ?? numbers[0]);
}

function chooseUpTo(number, extend) {
  if (!extend || !anchor || !chosen()) anchor = linesOf(number);
  const ends = [...anchor, ...linesOf(number)].sort(ascending);
  offerToTheKeyboard(number);
  choose(fragmentOf(ends[0], ends.at(-1)));
}

// Tab stops at one number only, and the arrows go on from there.
function offerToTheKeyboard(number) {
  if (offered) Object.assign(offered, { tabIndex: -1, role: null, ariaLabel: null });
  if (number) Object.assign(number, { tabIndex: 0, role: "button", ariaLabel: `Choose line ${number.dataset.line}` });
  offered = number;
}

function step(event, by) {
  const isOnNumber = event.target.matches(NUMBER);
  if (!isOnNumber && !(event.shiftKey && chosen())) return;
  const moving = chosen()?.find((end) => !anchor?.includes(end)) ?? anchor?.[0];
  const from = isOnNumber ? event.target : numbers.findLast((number) => linesOf(number)[0] <= moving);
  const next = numbers[numbers.indexOf(from) + by];
  event.preventDefault();
  if (!next) return;
  if (event.shiftKey && !chosen()) chooseUpTo(from, false);
  unfold(next);
  offerToTheKeyboard(next);
  next.focus({ preventScroll: true });
  next.scrollIntoView({ block: "nearest" });
  if (event.shiftKey) chooseUpTo(next, true);
}

addEventListener("pointerdown", ({ pointerType }) => (bar.dataset.pointer = pointerType));

addEventListener("copy", async (event) => {
  if (!chosen() || !getSelection().isCollapsed || document.activeElement.matches("input, textarea")) return;
  event.preventDefault();
  const onThePage = wholeLines(...chosen());
  if (onThePage !== undefined) {
    event.clipboardData.setData("text/plain", onThePage);
    return tell("Copied.");
  }
  const { text, detail } = await cited;
  if (text === undefined) tell(detail);
  else copy(text);
});

addEventListener("click", async (event) => {
  const { target } = event;
  if (target.matches(NUMBER) && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    const extend = event.shiftKey || (awaitsSecondTap && Boolean(chosen()));
    awaitsSecondTap = bar.dataset.pointer === "touch" && !extend;
    chooseUpTo(target, extend);
  } else if (target.matches("[data-drops]")) {
    choose("");
  } else if (target.matches("[data-writes]")) {
    const { citation, detail } = await cited;
    if (citation) location.assign(`${target.dataset.writes}?${new URLSearchParams({ citation })}`);
    else tell(detail);
  } else if (target.matches("[data-copies]")) {
    const answer = await cited;
    const copied = answer[target.dataset.copies] ?? (target.dataset.copies === "link" ? location.href : undefined);
    if (copied === undefined) tell(answer.detail);
    else copy(copied);
  }
});

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches("input, textarea") || document.getElementById("help").open) return;
  if (key === "ArrowDown" || key === "ArrowUp") return step(event, key === "ArrowDown" ? 1 : -1);
  if (key === "Escape" && chosen()) choose("");
  else if (key === "l") pager.line.select();
  else if ((key === "Enter" || key === " ") && target.matches(NUMBER)) chooseUpTo(target, event.shiftKey);
  else return;
  event.preventDefault();
});

pager.addEventListener("submit", (event) => {
  event.preventDefault();
  const [first, last = first] = pager.line.value.replace(THOUSANDS, "").match(/\d+/g).map(Number).sort(ascending);
  pager.reset();
  pager.line.blur();
  history.pushState(null, "", fragmentOf(first, last));
  open();
});

for (const view of document.querySelectorAll(".views a:not([data-original])")) {
  view.search += [...asked].filter(([name]) => name === "mark" || name === "at").map((pair) => `&${new URLSearchParams([pair])}`).join("");
}
offerToTheKeyboard(numbers[0]);
addEventListener("hashchange", () => open());
const askedLine = asked.get("line") === "last" ? numbers.at(-1)?.dataset.line : asked.get("line");
if (askedLine && !location.hash) history.replaceState(null, "", `#L${askedLine}`);
open(asked.getAll("mark").slice(0, 8).map((words) => words.slice(0, 200)).filter((words) => words.trim()));
