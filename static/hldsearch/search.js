// Local results follow typing. The URL always holds the state, and only a submit asks the web.
import { showMoreContext } from "./context.js";

const PAUSE_MILLISECONDS = 120;
// Proxies refuse an address of 8 kB, so a longer Query is posted, and kept in the fragment.
const LONGEST_ADDRESS = 6000;
const form = document.getElementById("search");
const results = document.getElementById("results");
const withoutFragment = () => location.pathname + location.search;
const queryInFragment = () => new URLSearchParams(location.hash.slice(1)).get("q");

let timer;
let request;
let shown = withoutFragment();
// All the typing between two visited pages is one step of the history.
let hasOwnStep = false;

function parameters() {
  const filled = [...new FormData(form)].filter(([name, value]) => value && `${name}=${value}` !== "mode=ranked");
  return new URLSearchParams(filled);
}

const isLong = (asked) => String(asked).length > LONGEST_ADDRESS;

// Whatever loads this address again, as Forward does, must not send the Query to the web.
const onlyTyped = (asked) => (asked.getAll("layers").includes("web") ? new URLSearchParams([...asked, ["typed", "1"]]) : asked);

function address(asked) {
  if (!isLong(asked)) return `?${asked}`;
  const rest = new URLSearchParams([...asked].filter(([name]) => name !== "q"));
  return `?${rest}#${new URLSearchParams({ q: asked.get("q") })}`;
}

function cancel() {
  clearTimeout(timer);
  request?.abort();
}

async function refresh(asked = onlyTyped(parameters())) {
  const { signal } = (request = new AbortController());
  history[hasOwnStep ? "replaceState" : "pushState"](null, "", address(asked));
  hasOwnStep = true;
  shown = withoutFragment();
  document.title = [asked.get("q")?.slice(0, 60), "HLD Search"].filter(Boolean).join(" · ");
  results.setAttribute("aria-busy", "true");
  try {
    const response = await (isLong(asked)
      ? fetch(form.dataset.live, { signal, method: "POST", body: asked })
      : fetch(`${form.dataset.live}?${asked}`, { signal }));
    const html = await response.text();
    // The newest request has aborted all older ones, so their replies are never shown.
    if (signal.aborted) return;
    if (response.redirected) return location.reload();
    if (response.status > 400) throw new Error(response.statusText);
    results.innerHTML = html;
  } catch {
    if (signal.aborted) return;
    results.innerHTML = '<p class="problem" role="alert">The server did not answer, so nothing was searched. Press Enter to try again.</p>';
  }
  results.removeAttribute("aria-busy");
  document.getElementById("announcer").textContent = document.getElementById("summary")?.textContent ?? "";
}

form.addEventListener("input", ({ target }) => {
  if (target.name === "layers") {
    // One layer always stays on, and only a box that was clicked makes a lasting choice.
    target.checked ||= !form.querySelector("[name=layers]:checked");
    form.elements.once?.remove();
  }
  cancel();
  // A page whose web results are still on their way would write them into the new ones.
  if (document.readyState === "loading") window.stop();
  timer = setTimeout(refresh, target.matches("select, [type=checkbox]") ? 0 : PAUSE_MILLISECONDS);
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  cancel();
  if (isLong(parameters())) refresh();
  else location[hasOwnStep ? "replace" : "assign"](`?${parameters()}`);
});

addEventListener("popstate", () => {
  if (withoutFragment() !== shown || queryInFragment()) location.reload();
});

results.addEventListener("click", (event) => {
  const linked = new URLSearchParams(event.target.closest("a")?.search);
  if (isLong(linked)) event.target.closest("a").href = address(linked);
  else if (event.target.matches("[data-more]")) showMoreContext(event.target.closest(".block"));
  // Dragging over a line selects its text, and should not open it.
  else if (event.target.closest("a.text") && !getSelection().isCollapsed) event.preventDefault();
});

if (queryInFragment()) {
  form.elements.q.value = queryInFragment();
  hasOwnStep = true;
  refresh(new URLSearchParams([...new URLSearchParams(location.search), ["q", queryInFragment()]]));
} else if (form.elements.q.value !== form.elements.q.defaultValue) {
  // Typing began before this script arrived.
  refresh();
}
