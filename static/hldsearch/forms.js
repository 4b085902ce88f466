// The server acts once on a double click, but the browser would show only the second answer,
// and a new token is in the first.
const PAUSE = 3000;
let sentAt = -PAUSE;

addEventListener("submit", (event) => {
  if (event.target.method !== "post" || event.defaultPrevented) return;
  if (event.timeStamp - sentAt < PAUSE) event.preventDefault();
  else sentAt = event.timeStamp;
});
addEventListener("pageshow", () => (sentAt = -PAUSE));

// After Back, a browser would put the typed text into a form for the note's newest version, and
// Save would overwrite an edit unseen. So the fields are `autocomplete="off"`, and the text comes
// back here, together with the version that it was typed on.
const editor = document.querySelector("form:has([name=based_on], [name=body]):has([name=opened])");

if (editor) {
  const names = ["subject", "body", "tags", "status", "based_on", "opened"];
  const fields = names.map((name) => editor.elements[name]).filter(Boolean);
  // Reloading a refused form asks for a fresh one, so its text has to come back then too.
  const isRefused = Boolean(document.querySelector(".errornote") || history.state?.isRefused);
  const keep = (typed) => history.replaceState({ typed, isRefused }, "");
  const remember = () => keep(Object.fromEntries(fields.map((field) => [field.name, field.value])));
  let timer;

  if (performance.getEntriesByType("navigation")[0]?.type !== "back_forward" && !isRefused) keep(null);
  for (const field of fields) field.value = history.state?.typed?.[field.name] ?? field.value;
  if (isRefused) remember();
  editor.addEventListener("submit", remember);
  editor.addEventListener("change", remember);
  editor.addEventListener("input", () => {
    // Browsers limit how often the history may be written.
    clearTimeout(timer);
    timer = setTimeout(remember, 400);
  });
}
