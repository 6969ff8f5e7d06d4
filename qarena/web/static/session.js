// Plays the game on the board. Everything that a person asks for waits its turn in one queue, so nothing is dropped
// while the server is busy. Moves are drawn at once with the table's own values; a search follows beside the queue.

import { ask, NO_ANSWER } from "./ask.js";
import { byId, complain, draw, hidesCards, offer, ownSeat, writePosition } from "./board_view.js";
import { line, queryOf } from "./line.js";

const PAUSE_MILLISECONDS = 250;
const PICKERS = ["seat", "level", "time", "depth", "seed"];

const queue = [];
let thinking = new AbortController(); // the agent's move that is under way
let working = false;
let searching; // the controller of the search that is under way
let stale = false; // whether the settings have changed since the board was drawn
let halted = false; // whether the agent waits, after a failure, for the person to change something
let picked = []; // the places that have been clicked for a move that is made in parts
let trained; // how far the run had got when the values were last searched
let written; // the position that was last put in the field

const autoplaying = () => byId("auto").ariaPressed === "true";
const agentsTurn = () => ownSeat() !== null && line.step.mover !== null && line.step.mover !== ownSeat();
const effort = () => (byId("time").value ? { time: byId("time").value } : { depth: byId("depth").value });
const deep = () => Boolean(byId("time").value || settings().depth);
const puzzle = () => !byId("start").closest("label").hidden;
const training = () => `${byId("episodes").textContent} ${byId("heading").querySelector(".qa-state").textContent}`;
const positionText = () => (hidesCards() ? "" : line.step.moment.position);
export const midMove = () => picked.length > 0;

function settings() {
  const chosen = Object.fromEntries(PICKERS.map((id) => [id, byId(id).value]));
  return { ...chosen, depth: chosen.depth === "1" ? "" : chosen.depth, values: byId("values").checked ? "" : "off" };
}

async function get(route, fields, signal) {
  return (await ask(`${byId("explorer").dataset.url}/${route}?${queryOf(fields)}`, { signal })).json();
}

function getBoard(moment, fields, signal) {
  const { seat, values, seed } = settings();
  return get("board", { ...moment, seat, values, seed, ply: line.ply + 1, ...fields }, signal);
}

/** A result is told for the seat that the person had when the game ended. */
function getStep({ moment, seat = settings().seat }, fields, signal) {
  return getBoard(moment, { seat, ...fields }, signal);
}

function show(drawn, push) {
  picked = drawn.steps.at(-1).picked;
  if (line.step.mover === null) {
    byId("auto").ariaPressed = false;
    line.step.seat ??= settings().seat;
  }
  draw(drawn);
  line.record(settings(), push);
  const typing = document.activeElement === byId("position") && byId("position").value !== written;
  if (!typing && positionText() !== written) writePosition((written = positionText()));
}

/** The next thing to do. A move that was asked for during the agent's turn waits for the agent's reply. */
function nextJob() {
  if (stale && line.step) return redraw;
  const agentPlays = line.step && !halted && (autoplaying() || (agentsTurn() && line.atEnd));
  return agentPlays && queue.every((job) => job.waits) ? agentReplies : queue.shift();
}

async function work() {
  if (working) return;
  working = true;
  searching?.abort();
  showBusy();
  for (let job; (job = nextJob()); ) await job().catch((error) => complain("move", error.message));
  working = false;
  if (deep() || (puzzle() && byId("values").checked)) search();
  showBusy();
}

function showBusy() {
  byId("board").ariaBusy = working || (Boolean(searching) && !searching.quiet);
}

/** Draws the step on show again, with all the effort that is set. The next job ends that, in the server too. */
async function search(quiet = false) {
  if (!line.step || line.step.mover === null) return;
  const own = (searching = Object.assign(new AbortController(), { quiet }));
  trained = training();
  if (!quiet && byId("values").checked) byId("variation").textContent = "Searching…";
  const drawn = await getStep(line.step, { picked, ahead: true, ...effort() }, own.signal).catch((error) => error);
  if (searching === own) searching = undefined;
  showBusy();
  if (own.signal.aborted || (quiet && drawn instanceof Error)) return;
  byId("variation").textContent = "";
  if (!halted) complain("search", drawn.message);
  if (!(drawn instanceof Error)) draw(drawn);
}

async function redraw() {
  stale = false;
  show(await getStep(line.step));
}

async function agentMoves(pause, push) {
  const { signal } = (thinking = new AbortController());
  const request = getBoard(line.step.moment, { agent: true, level: byId("level").value, ...effort() }, signal);
  try {
    const [drawn] = await Promise.all([request, new Promise((resume) => setTimeout(resume, pause))]);
    signal.throwIfAborted();
    line.add(drawn.steps[0]);
    show(drawn, push);
  } catch (error) {
    if (signal.aborted) return;
    halted = true;
    byId("auto").ariaPressed = false;
    complain("search", error.message);
    complain("move", "The agent could not move.");
  }
}

function agentReplies() {
  return agentMoves(PAUSE_MILLISECONDS, false);
}

/** Queues what a person asked for. Unless it `waits` for the agent's reply, it interrupts the agent. */
function request(job, waits = false) {
  if (autoplaying() || !waits) thinking.abort();
  byId("auto").ariaPressed = false;
  halted = false;
  complain("move");
  queue.push(Object.assign(job, { waits }));
  work();
}

/** `action` is a move, a cell or an arrow. */
export function play(action) {
  request(async () => {
    if (!line.step) return;
    if (agentsTurn()) throw new Error("It is the agent's move.");
    const drawn = await getBoard(line.step.moment, { picked, ...action });
    const [step] = drawn.steps;
    if (step.walked) line.step.moment = step.moment;
    else line.add(step);
    complain("position");
    show(drawn, !step.walked);
  }, true);
}

export function playForPerson() {
  request(async () => line.step?.mover != null && agentMoves(0, true), true);
}

export function toggleAutoplay() {
  if (autoplaying()) return request(async () => {});
  request(async () => {
    byId("auto").ariaPressed = line.step?.mover != null;
    if (autoplaying()) await agentMoves(0, true);
  });
}

/** `place` is asked for the step's place when the request's turn has come. */
export function goTo(place) {
  request(async () => {
    const at = place();
    if (!line.steps[at]) return;
    const drawn = await getStep(line.steps[at]);
    line.at = at;
    show(drawn);
  });
}

async function begin(moment) {
  const drawn = await getBoard(moment, { begin: true, ply: 0 });
  const push = Boolean(line.step);
  line.begin(drawn.steps);
  complain("position");
  writePosition((written = positionText()));
  show(drawn, push);
}

/** Without a `start`, a game of levels begins its present board again. */
export function newGame(start) {
  request(async () => {
    if (!line.step) return open();
    const position = start ?? line.step.moment.start ?? (puzzle() ? line.steps[0].moment.position : "");
    await begin({ position });
  });
}

/** A position that cannot be read stays in the field, to be corrected. */
async function beginOrComplain(moment) {
  try {
    await begin(moment);
  } catch (error) {
    if (!line.step) await begin({});
    writePosition(moment.position);
    complain("position", error.message);
    if (document.activeElement === byId("board")) byId("position").focus();
  }
}

export function showTyped() {
  const position = byId("position").value;
  if (position.trim() === written?.trim()) return complain("position");
  request(() => beginOrComplain({ position }));
}

export function changeSettings() {
  thinking.abort();
  complain("search");
  if (halted) complain("move");
  [stale, halted] = [true, false];
  work();
}

/** If it is then the agent's turn, the agent plays on from the step on show. Hidden cards are dealt anew. */
export function changeSeat() {
  if (hidesCards()) return newGame();
  request(async () => {
    if (agentsTurn()) line.cut();
    await redraw();
  });
}

/** Shows the game of a history entry, or else the one that the address names. */
async function follow(state, address) {
  if (state) {
    Object.assign(line, state);
    return redraw();
  }
  const fields = ["position", "turn", "start", "episode"].map((name) => [name, address.get(name) ?? ""]);
  await beginOrComplain({ ...Object.fromEntries(fields), score: address.getAll("score") });
}

async function open() {
  const address = new URLSearchParams(location.search);
  if (!byId("help").textContent) offer(await get("choices", {}));
  for (const id of PICKERS) {
    const [field, value] = [byId(id), address.get(id)];
    if (value !== null) field.value = value;
    if (field.selectedIndex < 0) field.selectedIndex = 0;
  }
  if (!byId("seed").checkValidity()) byId("seed").value = ""; // No board could be drawn with it.
  byId("values").checked = address.get("values") !== "off";
  await follow(line.recorded(), address);
}

addEventListener("popstate", ({ state }) => {
  const address = new URLSearchParams(location.search);
  request(() => follow(state, address));
});
document.addEventListener("refreshed", () => {
  if (working) return;
  if (!line.step) return request(open); // A run that is starting has no table yet.
  const unanswered = ["move", "search", "position"].filter((at) => byId(`${at}-error`).textContent === NO_ANSWER);
  for (const where of unanswered) complain(where);
  if (unanswered.length) changeSettings();
  // The table's own values cost little, so they are read every time. A search waits until training has moved on.
  else if (!searching && byId("values").checked && (trained !== training() || !(deep() || puzzle()))) search(true);
});
request(open);
