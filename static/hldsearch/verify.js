// A short text goes in the address, so that its verdict can be linked to. Proxies refuse a long one.
const LONGEST_ADDRESS = 2000;
const form = document.getElementById("verify");

form.addEventListener("submit", () => {
  form.method = String(new URLSearchParams(new FormData(form))).length > LONGEST_ADDRESS ? "post" : "get";
});
