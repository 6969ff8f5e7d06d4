// Keeps a page current. Each element with an id and `data-live` is replaced when the server draws it differently.
// The first one's `data-live` says how many seconds to wait between looks.

import { ask } from "./ask.js";

const regions = (page) => [...page.querySelectorAll("[data-live]")];
const drawn = new Map(regions(document).map((region) => [region.id, region.outerHTML]));
const offline = document.getElementById("offline");
let timer;

async function refresh() {
  try {
    if (!document.hidden) {
      const reply = await ask(location.pathname + location.search);
      regions(new DOMParser().parseFromString(await reply.text(), "text/html")).forEach(replace);
      offline.hidden = true;
    }
  } catch (error) {
    offline.textContent = error.message;
    offline.hidden = false;
  }
  refreshAfter(Number(regions(document)[0].dataset.live));
}

function refreshAfter(seconds) {
  clearTimeout(timer);
  timer = setTimeout(refresh, seconds * 1000);
}

function replace(fresh) {
  const old = document.getElementById(fresh.id);
  if (!old || drawn.get(fresh.id) === fresh.outerHTML) return;
  drawn.set(fresh.id, fresh.outerHTML);
  const ticked = [...old.querySelectorAll("input:checked")].map((box) => box.id);
  const focused = old.contains(document.activeElement) && document.activeElement.id;
  old.replaceWith(fresh);
  for (const box of fresh.querySelectorAll("[type=checkbox]")) box.checked = ticked.includes(box.id);
  if (focused) document.getElementById(focused)?.focus();
}

/** A form that posts goes to the API as JSON, and shows the outcome in its <output>. */
async function post(event) {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
  const fields = [...form.querySelectorAll("input")];
  const body = fields.map((field) => [field.name, field.type === "number" ? field.valueAsNumber : field.value]);
  const outcome = form.querySelector("output");
  try {
    await ask(form.getAttribute("action"), { method: "POST", body: JSON.stringify(Object.fromEntries(body)) });
    outcome.className = "";
    outcome.value = "Asked.";
    refreshAfter(0.5);
  } catch (error) {
    outcome.className = "bad";
    outcome.value = error.message;
  }
}

if (drawn.size) {
  document.addEventListener("submit", post);
  document.addEventListener("visibilitychange", () => refreshAfter(0));
  refreshAfter(Number(regions(document)[0].dataset.live));
}
