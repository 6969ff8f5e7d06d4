// The rules of Connect Four, and its positions as the model reads them.
// A board is seven columns, each a list of discs from the bottom up. A disc is its player's seat, 0 or 1.

export const COLUMNS = 7;
export const ROWS = 6;
export const EMPTY_BOARD = Array(COLUMNS).fill([]);

export const mover = (board) => board.flat().length % 2;

export const openColumns = (board) => [...board.keys()].filter((column) => board[column].length < ROWS);

export const play = (board, column) => board.with(column, [...board[column], mover(board)]);

/** The cells, as [column, row], of every line of four or more through the top disc of a column. */
export function winningCells(board, column) {
  const row = board[column].length - 1;
  const run = (right, up) => {
    const cells = [];
    for (let x = column + right, y = row + up; board[x]?.[y] === board[column][row]; x += right, y += up) {
      cells.push([x, y]);
    }
    return cells;
  };
  return [[0, 1], [1, 0], [1, 1], [1, -1]]
    .map(([right, up]) => [[column, row], ...run(right, up), ...run(-right, -up)])
    .filter((line) => line.length >= 4)
    .flat();
}

export const wins = (board, column) => winningCells(play(board, column), column).length > 0;

const canWin = (board) => openColumns(board).some((column) => wins(board, column));

/** What a move is worth if the rules settle that, or else undefined. The table never learns such positions. */
export function knownValue(board, column) {
  if (wins(board, column)) return 1;
  const after = play(board, column);
  const replies = openColumns(after);
  if (replies.length === 0) return 0;
  if (canWin(after)) return -1;
  return replies.every((reply) => canWin(play(after, reply))) ? 1 : undefined;
}

/** The model's input for one position, as its metadata describes it under `cell_meaning`. */
export function cells(board) {
  const row = Array(48).fill(0);
  board.forEach((discs, column) => {
    discs.forEach((seat, height) => (row[7 * column + height] = seat + 1));
    if (discs.length < ROWS) row[7 * column + discs.length] = 3;
  });
  row[6] = mover(board);
  return row;
}
