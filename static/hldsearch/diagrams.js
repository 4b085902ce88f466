// A diagram is shrunk to the page's width, at which a phone cannot show its words.
const button = (className, textContent) => Object.assign(document.createElement("button"), { type: "button", className, textContent });

function enlarge(picture) {
  const dialog = Object.assign(document.createElement("dialog"), { className: "enlarged", ariaLabel: "Diagram" });
  dialog.append(button("", "Close"), picture.cloneNode());
  dialog.addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

// Any other picture is a link to its file.
for (const picture of document.querySelectorAll(".rendered img:not(a img)")) picture.addEventListener("click", () => enlarge(picture));
for (const picture of document.querySelectorAll(".diagram > img")) {
  const opener = button("link", "Enlarge");
  opener.addEventListener("click", () => enlarge(picture));
  picture.after(opener);
}
