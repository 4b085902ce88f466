// Short messages, and copying, which always ends in one.
let timer;

export function tell(message) {
  const toast = document.getElementById("toast");
  toast.textContent = message;
  clearTimeout(timer);
  timer = setTimeout(() => (toast.textContent = ""), 3000);
}

export async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // A page served over plain HTTP has no clipboard API.
    if (!copyBySelecting(text)) return tell("The browser did not allow copying.");
  }
  tell("Copied.");
}

function copyBySelecting(text) {
  const focused = document.activeElement;
  const field = Object.assign(document.createElement("textarea"), { value: text, className: "unseen" });
  focused.after(field);
  field.select();
  const copied = document.execCommand("copy");
  field.remove();
  focused.focus();
  return copied;
}
