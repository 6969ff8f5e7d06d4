// Keeps a page current. Each element with an id and `data-live` follows what the server draws for it, and the
// document then gets a "refreshed" event. The first one's `data-live` says how many seconds to wait between looks.

import { ask, NO_ANSWER } from "./ask.js";
import { morph } from "./morph.js";

const regions = (page) => [...page.querySelectorAll("[data-live]")];
const offline = document.getElementById("offline");
const asked = new WeakMap(); // for each form that has been sent, what the server had drawn in its fields until then
let timer;

async function refresh() {
  try {
    if (!document.hidden) {
      const reply = await ask(location.pathname + location.search);
      for (const fresh of regions(new DOMParser().parseFromString(await reply.text(), "text/html"))) {
        const old = document.getElementById(fresh.id);
        old.dataset.live = fresh.dataset.live;
        morph(old, fresh);
      }
      offline.hidden = true;
      document.querySelectorAll("form:has(output)").forEach(withdraw);
      document.dispatchEvent(new Event("refreshed"));
    }
  } catch (error) {
    offline.textContent = error.message;
    offline.hidden = false;
  }
  refreshAfter(Number(regions(document)[0].dataset.live));
}

const drawnValues = (form) => String([...form.querySelectorAll("input")].map((field) => field.defaultValue));

/** Takes away what a form says once that is no longer true. A refusal stays until the form is sent again. */
function withdraw(form) {
  const [output, fields] = [form.querySelector("output"), [...form.querySelectorAll("input")]];
  const granted = fields.length && fields.every((field) => field.value === field.defaultValue);
  const outdated = output.value === form.dataset.done && (granted || asked.get(form) !== drawnValues(form));
  if (outdated || output.value === NO_ANSWER) output.value = "";
}

function refreshAfter(seconds) {
  clearTimeout(timer);
  timer = setTimeout(refresh, seconds * 1000);
}

/** A form that posts goes to the server as JSON, and shows how that goes in its <output>. */
async function post(event) {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
  const fields = [...form.querySelectorAll("input")];
  const body = fields.map((field) => [field.name, field.type === "number" ? field.valueAsNumber : field.value]);
  const say = (value, className = "") => Object.assign(form.querySelector("output"), { value, className });
  asked.set(form, drawnValues(form));
  try {
    say(form.dataset.waiting ?? "");
    await ask(form.getAttribute("action"), { method: "POST", body: JSON.stringify(Object.fromEntries(body)) });
    say(form.dataset.done ?? "");
    refreshAfter(0.2);
  } catch (error) {
    say(error.message, "bad");
  }
}

if (regions(document).length) {
  document.addEventListener("submit", post);
  document.addEventListener("visibilitychange", () => refreshAfter(0));
  refreshAfter(Number(regions(document)[0].dataset.live));
}
