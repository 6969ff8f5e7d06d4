// Puts what the server has drawn on the page, with the last move, the moves so far and the state of the controls.

import { line } from "./line.js";
import { morph, parse } from "./morph.js";

const LISTED_STEPS = 60; // on either side of the one on show

export const byId = (id) => document.getElementById(id);
export const ownSeat = () => (byId("seat").value === "" ? null : Number(byId("seat").value));
export const hidesCards = () => "hiddenCards" in byId("explorer").dataset;

/** `where` is "move", "search" or "position": the notice stands beside what it is about. */
export function complain(where, message = "") {
  byId(`${where}-error`).textContent = message;
  byId(where === "search" ? "depth" : where)?.setAttribute("aria-invalid", Boolean(message));
}

export function offer(choices) {
  const capital = (word) => word[0].toUpperCase() + word.slice(1);
  const fill = (id, options) => {
    byId(id).append(...options.map(([value, text]) => new Option(text, value)));
    byId(id).closest("label").hidden = !options.length;
  };
  fill("seat", choices.seats.length > 1 ? choices.seats.map((name, seat) => [seat, name]) : []);
  fill("start", choices.starts);
  if (choices.hidden) {
    // Nobody may play all sides, or have the agent look ahead.
    byId("explorer").dataset.hiddenCards = "";
    Object.assign(byId("seat").options[0], { hidden: true, disabled: true });
    byId("seat").value = "0";
    for (const id of ["depth", "time"]) byId(id).closest("label").hidden = true;
  }
  fill("level", choices.levels.map((name) => [name, capital(name)]));
  byId("calibrate").hidden = choices.levels.length > 0 || choices.starts.length > 0;
  byId("level-warnings").textContent = choices.warnings.map(capital).join(". ");
  byId("help").textContent = choices.help;
}

export function draw(drawn) {
  const [board, { picked }] = [parse(drawn.board), drawn.steps.at(-1)];
  if ("seat" in drawn) byId("seat").value = drawn.seat; // A deal keeps the seat that it was made for.
  for (const [row, column] of picked.length ? [] : line.step.cells) {
    board.querySelector("table").rows[row].cells[column].dataset.last = "";
  }
  morph(byId("status"), parse(drawn.status));
  morph(byId("players"), parse(drawn.players));
  morph(byId("board"), board);
  drawMoves(byId("offboard"), drawn.offboard);
  drawMoves(byId("moves"), drawn.moves);
  drawLine();
  drawStart();
  byId("variation").textContent = drawn.search;
  byId("help").hidden = line.step.mover === null;
  byId("board").toggleAttribute("data-arrows", drawn.arrows);
  byId("next").hidden = drawn.result !== "solved" || !nextStart();
  // A button that is disabled would lose the focus.
  byId("undo").ariaDisabled = line.nearest(-1, ownSeat()) === undefined && !picked.length;
  byId("redo").ariaDisabled = line.atEnd;
  byId("step").ariaDisabled = byId("auto").ariaDisabled = line.step.mover === null;
  byId("step").textContent = ownSeat() === null ? "Agent's move" : "Move for me";
  point(document.activeElement);
}

/** If the move that has the focus is gone, the one in its place takes it, and at the end of the game the board. */
function drawMoves(list, html) {
  const buttons = () => [...list.querySelectorAll("button")];
  const place = buttons().indexOf(document.activeElement);
  morph(list, parse(html));
  if (place >= 0 && !buttons().includes(document.activeElement)) {
    (buttons()[place] ?? buttons().at(-1) ?? byId("board")).focus({ preventScroll: true });
  }
}

function drawLine() {
  const list = document.createDocumentFragment();
  line.steps.forEach(({ label }, at) => {
    if (!at || Math.abs(at - line.at) > LISTED_STEPS) return;
    const ply = line.dropped + at;
    const seat = line.steps[at - 1].mover;
    const by = byId("seat").options[seat + 1]?.text;
    const button = Object.assign(document.createElement("button"), { id: `ply-${ply}`, value: ply, tabIndex: -1 });
    Object.assign(button, { textContent: label, ariaCurrent: at === line.at });
    button.title = by ? `Move ${ply}, by ${by}` : `Move ${ply}`;
    if (by) Object.assign(button.dataset, { seat, game: byId("board").firstElementChild.dataset.game });
    if (byId("seat").length > 3) button.dataset.by = by.replace("Player ", "P");
    list.append(button);
  });
  morph(byId("line"), list);
  byId("line").scrollLeft = (byId(`ply-${line.ply}`)?.offsetLeft ?? 0) - byId("line").clientWidth / 2;
}

/** The picker lists only the first levels, so it may have to add the one on show. */
function drawStart() {
  const [picker, start] = [byId("start"), String(line.step.moment.start ?? "")];
  if (![...picker.options].some(({ value }) => value === start)) picker.add(new Option(`Level ${start}`, start));
  picker.value = start;
}

export function nextStart() {
  return byId("start").value && byId("start").selectedOptions[0].nextElementSibling?.value;
}

export function writePosition(text) {
  byId("position").value = text;
  fitPosition();
}

export function fitPosition() {
  byId("position").rows = Math.min(byId("position").value.split("\n").length, 12);
}

/** Outlines the cell and the button of the move that `target` stands for. */
export function point(target) {
  const move = target.closest("[data-move]")?.dataset.move;
  for (const part of byId("explorer").querySelectorAll(".qa-mark, .qa-move")) {
    part.toggleAttribute("data-pointed", part.dataset.move === move);
  }
}
