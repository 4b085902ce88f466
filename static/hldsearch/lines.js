// Marks the lines that #L12 or #L12-L16 names. CSS alone can mark only a single line.
function showChosenLines({ scroll }) {
  const [, first, last = first] = location.hash.match(/^#L(\d+)(?:-L(\d+))?$/) ?? [];
  for (const line of document.querySelectorAll(".line")) {
    const number = Number(line.id.slice(1));
    line.classList.toggle("chosen", number >= Number(first) && number <= Number(last));
  }
  if (first === undefined) return;
  const start = document.getElementById(`L${first}`);
  if (start) {
    if (scroll) start.scrollIntoView({ block: "center" });
    return;
  }
  // The server never sees the fragment, so a line on another page has to be asked for.
  const asked = new URLSearchParams(location.search).get("line");
  if (document.querySelector("[data-paged]") && asked !== first) {
    location.replace(`?line=${first}${location.hash}`);
  }
}

showChosenLines({ scroll: true });
addEventListener("hashchange", () => showChosenLines({ scroll: location.hash.includes("-") }));
