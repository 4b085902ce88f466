// Copying code exactly as it is written.
import { copy } from "./notices.js";

// A note may stand between two lines of a long block.
function withoutNotes(code) {
  const notes = code.querySelectorAll(".noted");
  for (const note of notes) note.hidden = true;
  const text = code.innerText;
  for (const note of notes) note.hidden = false;
  return text;
}

for (const code of document.querySelectorAll(".rendered pre")) {
  const button = Object.assign(document.createElement("button"), { type: "button", className: "plain", textContent: "Copy" });
  const both = Object.assign(document.createElement("div"), { className: "code" });
  // Without the last line end, a pasted command waits for Enter.
  button.addEventListener("click", () => copy(withoutNotes(code).replace(/\n$/, "")));
  code.replaceWith(both);
  both.append(code, button);
}

// Left alone, browsers differ on how many line ends they put between two rows.
addEventListener("copy", (event) => {
  const selection = getSelection();
  const lines = document.querySelector(".document .lines");
  if (selection.isCollapsed || !lines?.contains(selection.anchorNode) || !lines.contains(selection.focusNode)) return;
  const [start, end] = [selection.getRangeAt(0), selection.getRangeAt(selection.rangeCount - 1)];
  const parts = [];
  for (const text of lines.querySelectorAll(".text")) {
    const part = new Range();
    part.selectNodeContents(text);
    if (part.compareBoundaryPoints(Range.START_TO_END, start) < 0 || part.compareBoundaryPoints(Range.END_TO_START, end) > 0) continue;
    if (text.contains(start.startContainer)) part.setStart(start.startContainer, start.startOffset);
    if (text.contains(end.endContainer)) part.setEnd(end.endContainer, end.endOffset);
    parts.push(part.toString());
  }
  event.clipboardData.setData("text/plain", parts.join("\n"));
  event.preventDefault();
});
