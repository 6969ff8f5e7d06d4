// Draws the board and takes turns with the bot. `?seed=1` in the address makes the bot's play repeatable.

import { COLUMNS, EMPTY_BOARD, ROWS, mover, openColumns, play, winningCells } from "./connect4.js";

const COLOURS = ["red", "yellow"];
const element = (id) => document.getElementById(id);
const say = (text) => (element("status").textContent = text);
const seed = new URLSearchParams(location.search).get("seed");

let bot;
let game;

function newGame(moves = []) {
  const random = seed === null ? Math.random : seeded(Number(seed));
  game = { seat: Number(element("seat").value), random };
  setMoves(moves);
}

/** A game is its list of columns. The tab remembers it, so that a reload goes on with it. */
function setMoves(moves) {
  const [board, last] = [moves.reduce(play, EMPTY_BOARD), moves.at(-1) ?? null];
  const four = last === null ? [] : winningCells(board, last);
  game = { ...game, moves, board, last, four, over: four.length > 0 || openColumns(board).length === 0 };
  sessionStorage.setItem(location.pathname, JSON.stringify({ moves, seat: game.seat, level: element("level").value }));
  proceed();
}

function resume() {
  const { moves = [], seat = 0, level } = JSON.parse(sessionStorage.getItem(location.pathname)) ?? {};
  element("seat").value = seat;
  if (bot.levels.includes(level)) element("level").value = level;
  newGame(moves);
}

const move = (column) => setMoves([...game.moves, column]);
const lastOwnMove = () => game.moves.findLastIndex((_, ply) => ply % 2 === game.seat);

function undo() {
  if (lastOwnMove() >= 0) setMoves(game.moves.slice(0, lastOwnMove()));
}

const yourTurn = () => !game.over && mover(game.board) === game.seat;

async function proceed() {
  show();
  if (game.over || yourTurn()) return;
  const asked = game;
  const column = await bot.choose(game.board, element("level").value, game.random);
  if (game === asked) move(column); // A new game may have begun meanwhile.
}

function drop(column) {
  if (!yourTurn()) return;
  if (game.board[column].length < ROWS) move(column);
  else say(`Column ${column + 1} is full. Your move.`);
}

function show() {
  [...element("board").children].forEach((button, column) => {
    const discs = game.board[column].map((seat) => COLOURS[seat]);
    button.ariaLabel = `Column ${column + 1}: ${discs.join(", ") || "empty"}`;
    button.ariaDisabled = String(!yourTurn() || discs.length === ROWS);
    [...button.children].forEach((cell, row) => {
      cell.className = discs[row] ?? "";
      cell.classList.toggle("last", column === game.last && row === discs.length - 1);
      cell.classList.toggle("winning", game.four.some(([x, y]) => x === column && y === row));
    });
  });
  element("undo").ariaDisabled = String(lastOwnMove() < 0);
  say(state());
}

function state() {
  if (game.four.length) return mover(game.board) === game.seat ? "You lost." : "You won!";
  if (game.over) return "It is a draw.";
  if (!yourTurn()) return "The bot is thinking.";
  return `${game.last === null ? "" : `The bot played column ${game.last + 1}. `}Your move, as ${COLOURS[game.seat]}.`;
}

/** A linear congruential generator, because Math.random takes no seed. */
function seeded(number) {
  let state = Math.imul(number, 0x9e3779b9);
  return () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

function start() {
  element("level").append(...bot.levels.map((name) => new Option(name, name, false, name === "medium")));
  if (bot.levels.length === 1) element("help").append(" For easier levels, run qarena calibrate and export again.");
  for (let column = 0; column < COLUMNS; column++) {
    const button = element("board").appendChild(document.createElement("button"));
    button.append(...Array.from({ length: ROWS }, () => document.createElement("span")));
    // The bot can reply between the two clicks of a double click.
    button.addEventListener("click", ({ detail }) => detail < 2 && drop(column));
  }
  document.addEventListener("keydown", ({ key, repeat, ctrlKey, altKey, metaKey }) => {
    if (/^[1-7]$/.test(key) && !(repeat || ctrlKey || altKey || metaKey)) drop(key - 1);
  });
  element("undo").addEventListener("click", undo);
  element("seat").addEventListener("change", () => newGame());
  element("level").addEventListener("change", () => setMoves(game.moves));
  element("settings").addEventListener("submit", (event) => {
    event.preventDefault();
    newGame();
  });
  resume();
}

async function load() {
  say("Loading the bot.");
  const { loadBot } = await import("./bot.js").catch(() => {
    throw new Error("ONNX Runtime is missing. Run npm install in this page's folder.");
  });
  bot = await loadBot("bot.onnx").catch(({ message }) => {
    throw new Error(`The bot did not load: ${message}. Write it with qarena export RUN connect4 -o bot.onnx.`);
  });
}

load().then(start, ({ message }) => say(message));
