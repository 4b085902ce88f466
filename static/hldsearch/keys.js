// The keys and the buttons that every page has.
import { box, mayLeave, move } from "./moving.js";
import { copy } from "./notices.js";

const help = () => document.getElementById("help");

function focusBox() {
  box()?.focus();
  box()?.select();
}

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
