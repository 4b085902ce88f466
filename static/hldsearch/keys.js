// The keys and the buttons that every page has.
import { copy } from "./notices.js";

const box = () => document.querySelector("[role=search] [name=q]");
const help = () => document.getElementById("help");

function focusBox() {
  box()?.focus();
  box()?.select();
}

function move(step) {
  const results = [...document.querySelectorAll(".result")];
  const index = results.indexOf(document.activeElement);
  const mayEnter = document.activeElement === document.body || document.activeElement.closest("#search, #help");
  if (!results.length || (index < 0 && (step < 0 || !mayEnter))) return false;
  if (index + step < 0) box()?.focus();
  else results[Math.min(index + step, results.length - 1)].focus();
  return true;
}

// In a box of several lines, the arrows move the caret until it is at the end.
const mayLeave = ({ value, selectionEnd }) => !value.includes("\n", selectionEnd);

function act({ key, target, shiftKey }) {
  const isTyping = target.matches("textarea, select, input:not([type=checkbox])");
  if (isTyping && target !== box()) return false;
  if (key === "ArrowDown" && target === box() && !mayLeave(target)) return false;
  if (key === "ArrowDown" || key === "ArrowUp") return move(key === "ArrowDown" ? 1 : -1);
  if (key === "Enter" && target === box() && !shiftKey) target.form.requestSubmit();
  else if (key === "Escape" && target === box()) target.blur();
  else if (key === "Escape" && target.closest("#results")) box().focus();
  else if (key === "/" && !isTyping) focusBox();
  else if (key === "?" && (!isTyping || !target.value)) help().showModal();
  else return false;
  return true;
}

addEventListener("keydown", (event) => {
  const isOthers = event.ctrlKey || event.metaKey || event.altKey || event.isComposing;
  if (!isOthers && !help()?.open && act(event)) event.preventDefault();
});

addEventListener("click", ({ target }) => {
  if (target.matches("[data-help]")) help().showModal();
  else if (target === help()) help().close();
  else if (target.matches("[data-copy]")) copy(target.dataset.copy);
});
