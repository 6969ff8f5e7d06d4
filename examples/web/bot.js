// Plays Connect Four by a model from `qarena export`.

import * as ort from "./node_modules/onnxruntime-web/dist/ort.wasm.min.mjs";
import { cells, knownValue, openColumns, play, wins } from "./connect4.js";
import { readMetadata } from "./metadata.js";

export async function loadBot(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} is missing`);
  const bytes = new Uint8Array(await response.arrayBuffer());
  const session = await ort.InferenceSession.create(bytes);
  const metadata = readMetadata(bytes);
  if (metadata.game !== "connect4") throw new Error(`${url} is for another game`);
  // A bot that was exported without `qarena calibrate` has only its full strength.
  const levels = metadata.levels ? JSON.parse(metadata.levels).levels : { hard: { temperature: 0 } };

  /** The value of each board for the player who moved last. */
  async function values(boards) {
    const rows = boards.map(cells);
    const input = new ort.Tensor("int64", BigInt64Array.from(rows.flat(), BigInt), [rows.length, rows[0].length]);
    return (await session.run({ cells: input })).value.data;
  }

  /** Each legal move with its value, which is the `q` that `qarena query` shows. */
  async function rate(board) {
    const columns = openColumns(board);
    const learned = await values(columns.map((column) => play(board, column)));
    return columns.map((column, at) => ({ column, q: knownValue(board, column) ?? learned[at] }));
  }

  /** A column. `random` gives numbers from 0 up to 1. */
  async function choose(board, level, random) {
    const winning = openColumns(board).find((column) => wins(board, column));
    return winning ?? draw(await rate(board), levels[level].temperature, random).column;
  }

  return { levels: Object.keys(levels), rate, choose };
}

/** Draws a move by softmax. At temperature 0 that is one of the best. */
function draw(moves, temperature, random) {
  const best = Math.max(...moves.map(({ q }) => q));
  const weights = moves.map(({ q }) => (q === best ? 1 : Math.exp((q - best) / temperature)));
  let left = random() * weights.reduce((sum, weight) => sum + weight);
  return moves.find((_, at) => (left -= weights[at]) < 0) ?? moves.find(({ q }) => q === best);
}
