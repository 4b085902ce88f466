// Moving through the results with the arrows.
export const box = () => document.querySelector("[role=search] [name=q]");

// In a box of several lines, the arrows move the caret until it is at the end.
export const mayLeave = ({ value, selectionEnd }) => !value.includes("\n", selectionEnd);

export function move(step) {
  const results = [...document.querySelectorAll(".result")].filter((result) => !result.closest("details:not([open])"));
  const index = results.indexOf(document.activeElement);
  const mayEnter = document.activeElement === document.body || document.activeElement.closest("#search, #help");
  if (!results.length || (index < 0 && (step < 0 || !mayEnter))) return false;
  if (index + step < 0) box()?.focus();
  else results[Math.min(index + step, results.length - 1)].focus();
  return true;
}
