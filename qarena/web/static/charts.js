// Lets a chart be read by pointer, finger or arrow keys. The figures of the chosen points stand under the chart.
// Each curve has a line there. A chart of ratings has a row for each player instead, and one line.

const chosen = new WeakMap(); // for each figure, the place of its chosen point along its axis

const byRows = (figure) => figure.dataset.along === "y";
const placeOf = (figure, dot) => Number(dot.getAttribute(byRows(figure) ? "cy" : "cx"));
const dotsOf = (element) => [...element.querySelectorAll(".dot")];
const nearest = (items, distance) => items.reduce((best, item) => (distance(item) < distance(best) ? item : best));

function choose(figure, place) {
  chosen.set(figure, place);
  const curves = byRows(figure) ? [figure] : [...figure.querySelectorAll(".qa-series:has(.dot)")];
  const lines = figure.querySelectorAll(".qa-readout li");
  lines[0].parentElement.ariaLive = "polite"; // A refresh takes this off again.
  for (const dot of dotsOf(figure)) dot.removeAttribute("data-chosen");
  curves.forEach((curve, at) => {
    const dot = nearest(dotsOf(curve), (dot) => Math.abs(placeOf(figure, dot) - place));
    dot.toggleAttribute("data-chosen");
    lines[at].textContent = dot.parentElement.querySelector("title").textContent;
  });
}

function pointAt(event) {
  const figure = event.target.closest(".qa-chart")?.closest("[data-along]");
  if (!figure) return;
  const dot = nearest(dotsOf(figure), (dot) => {
    const { x, y, width, height } = dot.getBoundingClientRect();
    return Math.abs(byRows(figure) ? y + height / 2 - event.clientY : x + width / 2 - event.clientX);
  });
  choose(figure, placeOf(figure, dot));
}

function pressKey(event) {
  const figure = event.target;
  if (!figure.dataset.along || event.altKey) return;
  const places = [...new Set(dotsOf(figure).map((dot) => placeOf(figure, dot)))].sort((a, b) => a - b);
  const now = chosen.get(figure) ?? (byRows(figure) ? places[0] : places.at(-1));
  const [before, after] = [places.findLast((place) => place < now), places.find((place) => place > now)];
  const [back, on] = byRows(figure) ? ["ArrowUp", "ArrowDown"] : ["ArrowLeft", "ArrowRight"];
  const place = { [back]: before ?? now, [on]: after ?? now, Home: places[0], End: places.at(-1) }[event.key];
  if (place === undefined) return;
  event.preventDefault();
  choose(figure, place);
}

document.addEventListener("pointerdown", pointAt);
document.addEventListener("pointermove", pointAt);
document.addEventListener("keydown", pressKey, { capture: true });
// A refresh shows the latest figures again, except in a chart that is being read.
document.addEventListener("refreshed", () => {
  for (const figure of document.querySelectorAll("[data-along]")) {
    if (figure.matches(":focus, :hover") && chosen.has(figure)) choose(figure, chosen.get(figure));
    else chosen.delete(figure);
  }
});
