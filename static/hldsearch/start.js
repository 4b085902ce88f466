// Shows the first clone and the index progressing. Without it, the form works as any other.
const PAUSE = 1000;
const byId = (id) => document.getElementById(id);
const parsed = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");

async function follow(address, id, isRunning) {
  while (isRunning()) {
    await new Promise((resolve) => setTimeout(resolve, PAUSE));
    const fresh = await fetch(address).then(parsed).then((page) => page.getElementById(id), () => null);
    if (fresh && fresh.textContent !== byId(id).textContent) byId(id).replaceChildren(...fresh.childNodes);
  }
}

// The home page puts the form in anew whenever its search box is emptied.
addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.id !== "repository") return;
  event.preventDefault();
  const [button, cloning, refusal] = [form.querySelector("button"), byId("cloning"), byId("refusal")];
  button.disabled = refusal.hidden = true;
  cloning.hidden = false;
  follow(form.action, "received", () => !cloning.hidden && form.isConnected);
  const response = await fetch(form.action, { method: "POST", body: new FormData(form) }).catch(() => null);
  if (response?.redirected) return location.assign(response.url);
  const cause = response?.status === 400 && (await parsed(response)).getElementById("refusal");
  refusal.textContent = cause?.textContent || "The server gave no answer. A long clone goes on without this page, so reload it in a while.";
  button.disabled = refusal.hidden = false;
  cloning.hidden = true;
  form.elements.url.focus();
});

follow(location.pathname, "states", () => document.querySelector("#states progress"));
