// The board to explore and play on: turns clicks, keys and swipes into requests.

import { byId, fitPosition, nextStart, ownSeat, point } from "./board_view.js";
import { line } from "./line.js";
import * as session from "./session.js";

const SWIPE_PIXELS = 30;
const REPEAT_MILLISECONDS = 120; // A key that is held down moves no faster than this.
const ARROWS = { ArrowLeft: "left", ArrowRight: "right", ArrowUp: "up", ArrowDown: "down" };

const board = byId("board");
const takesArrows = () => board.hasAttribute("data-arrows");
const undo = () => session.goTo(() => (session.midMove() ? line.at : line.nearest(-1, ownSeat())));
const redo = () => session.goTo(() => line.nearest(1, ownSeat()));
let pressed; // the latest pointerdown, unless a key has been pressed since
let swiped = false;
let lastArrowAt = 0;

function click({ target }) {
  const [move, cell] = [target.closest("[data-move]")?.dataset.move, target.closest("#board td")];
  if (swiped && cell) return;
  if (move !== undefined) session.play({ move });
  else if (cell) session.play({ cell: [cell.parentElement.rowIndex, cell.cellIndex] });
}

function swipe(event) {
  const [right, down] = [event.clientX - pressed?.clientX, event.clientY - pressed?.clientY];
  swiped = takesArrows() && Math.hypot(right, down) > SWIPE_PIXELS && board.contains(pressed.target);
  if (!swiped) return;
  session.play({ arrow: Math.abs(right) > Math.abs(down) ? (right > 0 ? "right" : "left") : down > 0 ? "down" : "up" });
}

/** Arrow keys play a game that takes them. In any other, left and right step through the moves. */
function pressArrow(event) {
  const arrow = ARROWS[event.key];
  const forOthers = event.altKey || event.ctrlKey || event.metaKey || event.defaultPrevented;
  if (!arrow || forOthers || event.target.matches("input:not([type=checkbox]), select, textarea, .qa-scroll")) return;
  const action = takesArrows() ? () => session.play({ arrow }) : { left: undo, right: redo }[arrow];
  if (!action) return;
  event.preventDefault();
  if (event.repeat && event.timeStamp - lastArrowAt < REPEAT_MILLISECONDS) return;
  lastArrowAt = event.timeStamp;
  action();
}

/** The field would keep the arrow keys for itself. */
function leaveField() {
  if (takesArrows()) board.focus({ preventScroll: true });
}

board.onclick = byId("moves").onclick = byId("offboard").onclick = click;
document.addEventListener("pointerdown", (event) => (pressed = event));
document.addEventListener("pointerup", swipe);
document.addEventListener("keydown", (event) => {
  pressed = undefined;
  pressArrow(event);
});
for (const type of ["pointerover", "focusin"]) document.addEventListener(type, ({ target }) => point(target));

byId("new").onclick = () => session.newGame();
byId("undo").onclick = undo;
byId("redo").onclick = redo;
byId("step").onclick = session.playForPerson;
byId("auto").onclick = session.toggleAutoplay;
byId("line").onclick = ({ target }) => target.value && session.goTo(() => target.value - line.dropped);
byId("seat").onchange = session.changeSeat;
byId("next").onclick = () => {
  session.newGame(nextStart());
  leaveField();
};
byId("start").onchange = ({ target }) => {
  session.newGame(target.value);
  if (pressed) leaveField(); // With the keyboard, each arrow is a change.
};
for (const id of ["values", "depth", "time", "level", "seed"]) byId(id).oninput = session.changeSettings;

byId("position").oninput = ({ inputType }) => {
  fitPosition();
  if (inputType === "insertFromPaste") byId("go").requestSubmit();
};
byId("position").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey) return;
  event.preventDefault();
  byId("go").requestSubmit();
};
byId("go").onsubmit = (event) => {
  event.preventDefault();
  session.showTyped();
  leaveField();
};
