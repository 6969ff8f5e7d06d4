// The board to explore and play on. It knows no rules: the server makes each move and draws the result.

import { ask } from "./ask.js";

const PAUSE_MILLISECONDS = 250;
const SWIPE_PIXELS = 30;
const ARROWS = { ArrowLeft: "left", ArrowRight: "right", ArrowUp: "up", ArrowDown: "down" };

const byId = (id) => document.getElementById(id);
const board = byId("board");
const autoplaying = () => byId("auto").ariaPressed === "true";

let line = []; // the turns of this game, the one on show last
let latest = 0; // an answer to any earlier request is dropped
let agentTimer;
let swipeStart;

/** Shows the position that `request` leads to, as the turn after `earlier`. Returns it, unless that failed. */
async function visit(request, earlier, facts = {}) {
  const number = ++latest;
  clearTimeout(agentTimer);
  board.ariaBusy = "true";
  const query = new URLSearchParams({ ...request, depth: byId("depth").value || 1 });
  let turn, problem;
  try {
    turn = await (await ask(`${byId("explorer").dataset.url}?${query}`)).json();
  } catch (error) {
    problem = error.message;
  }
  if (number !== latest) return;
  byId("board-error").textContent = problem ?? "";
  byId("board-error").hidden = !problem;
  if (turn) {
    line = [...earlier, { ...turn, score: (earlier.at(-1)?.score ?? 0) + turn.reward, ...facts }];
    draw(line.at(-1));
  } else if (!line.length) {
    board.replaceChildren();
  }
  if (!turn?.best) byId("auto").ariaPressed = "false";
  if (autoplaying()) agentTimer = setTimeout(agentMoves, PAUSE_MILLISECONDS);
  board.ariaBusy = "false";
  return turn;
}

function draw(turn) {
  board.innerHTML = turn.html;
  // Without values the moves stand in the order of their names, which gives nothing away.
  const rows = [...board.querySelectorAll(".qa-move")].sort((a, b) => a.textContent.localeCompare(b.textContent));
  rows.forEach((move, place) => move.closest("tr").style.setProperty("--order", place));
  byId("position").value = turn.position;
  byId("undo").disabled = line.length < 2;
  byId("step").disabled = byId("auto").disabled = !turn.best;
  byId("versus").hidden = turn.players !== 2;
  byId("score").textContent = turn.players === 1 ? `Score ${turn.score.toLocaleString("en")}` : "";
  if (turn.levels?.length && byId("levels").hidden) {
    byId("levels").append(...turn.levels.map(([number, title]) => new Option(`${number}. ${title}`, number)));
    byId("levels").hidden = false;
  }
}

async function userMoves(move) {
  if (board.ariaBusy === "true" || !offered(move)) return;
  byId("auto").ariaPressed = "false";
  const turn = await visit({ position: line.at(-1).position, move }, line);
  if (turn?.best && turn.players === 2 && byId("reply").checked) {
    board.ariaBusy = "true"; // it is not the user's turn
    agentTimer = setTimeout(() => agentMoves({ reply: true }), PAUSE_MILLISECONDS);
  }
}

function agentMoves(facts) {
  const turn = line.at(-1);
  if (turn?.best) visit({ position: turn.position, move: turn.best }, line, facts);
}

function revisit(place) {
  const { position, score, reply } = line[place];
  visit({ position }, line.slice(0, place), { score, reply });
}

function begin(position) {
  byId("auto").ariaPressed = "false";
  visit({ position }, []);
}

function offered(move) {
  return [...board.querySelectorAll("[data-move]")].some((button) => button.dataset.move === move);
}

/** In Connect Four, any cell stands for its column. */
function moveAt(target) {
  const cell = target.closest("[data-game=connect4] td");
  return cell ? String(cell.cellIndex + 1) : target.closest("[data-move]")?.dataset.move;
}

board.addEventListener("click", (event) => userMoves(moveAt(event.target)));
board.addEventListener("pointerdown", (event) => (swipeStart = event));
board.addEventListener("pointerup", (event) => {
  const [right, down] = [event.clientX - swipeStart?.clientX, event.clientY - swipeStart?.clientY];
  if (Math.hypot(right, down) > SWIPE_PIXELS) {
    userMoves(Math.abs(right) > Math.abs(down) ? (right > 0 ? "right" : "left") : down > 0 ? "down" : "up");
  }
});
document.addEventListener("keydown", (event) => {
  if (event.altKey || event.target.matches("input:not([type=checkbox]), select")) return;
  if (event.key in ARROWS && Object.values(ARROWS).some(offered)) {
    event.preventDefault();
    userMoves(ARROWS[event.key]);
  }
});

byId("new").onclick = byId("levels").onchange = () => begin(byId("levels").value);
byId("step").onclick = () => agentMoves();
byId("depth").onchange = () => line.length && revisit(line.length - 1);
byId("values").onchange = () => board.classList.toggle("blind", !byId("values").checked);
byId("undo").onclick = () => {
  byId("auto").ariaPressed = "false";
  if (line.length > 1) revisit(line.length - (line.at(-1).reply ? 3 : 2));
};
byId("auto").onclick = () => {
  byId("auto").ariaPressed = String(!autoplaying());
  if (autoplaying()) agentMoves();
  else revisit(line.length - 1);
};
byId("go").onsubmit = (event) => {
  event.preventDefault();
  begin(byId("position").value);
};
byId("position").onpaste = (event) => {
  const text = event.clipboardData.getData("text"); // a drawn board, whose line breaks the field would drop
  if (text.trim().includes("\n")) {
    event.preventDefault();
    begin(text);
  }
};

byId("values").onchange();
begin(new URLSearchParams(location.search).get("position") ?? "");
