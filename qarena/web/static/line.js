// The steps of the game on the board, and the browser's history of it. A step is what the server sent:
// { moment, mover, label, cells }. The address holds the moment on show, and the history entry holds the steps.
// The last step of a finished game also has the `seat` that the person had then.

const KEPT_STEPS = 1000;

export const line = {
  steps: [],
  at: -1, // the place of the step on show
  dropped: 0, // how many steps came before the first that is kept

  get step() {
    return this.steps[this.at];
  },
  get ply() {
    return this.dropped + this.at;
  },
  get atEnd() {
    return this.at === this.steps.length - 1;
  },

  begin(steps) {
    Object.assign(this, { steps, at: steps.length - 1, dropped: 0 });
  },
  add(step) {
    const kept = [...this.steps.slice(0, this.at + 1), step].slice(-KEPT_STEPS);
    Object.assign(this, { steps: kept, at: kept.length - 1, dropped: this.ply + 2 - kept.length });
  },
  cut() {
    this.steps.length = this.at + 1;
  },

  /** The nearest place in a direction, 1 or -1, at which `seat` moves or the game is over. Any seat if it is null. */
  nearest(direction, seat) {
    for (let at = this.at + direction; this.steps[at]; at += direction) {
      if (seat === null || this.steps[at].mover === seat || at === this.steps.length - 1) return at;
    }
  },

  /** With `push`, Back returns to what was on show before. */
  record(settings, push) {
    const state = { steps: this.steps, at: this.at, dropped: this.dropped };
    const address = `?${queryOf({ ...this.step.moment, ...settings })}`;
    history[push && address !== location.search ? "pushState" : "replaceState"](state, "", address);
    try {
      sessionStorage.setItem(location.pathname, JSON.stringify(state));
    } catch {
      sessionStorage.removeItem(location.pathname); // It is full.
    }
  },

  /** The steps to go on from when the page opens. A browser drops an entry that is changed while it reloads. */
  recorded() {
    const reloaded = performance.getEntriesByType("navigation")[0]?.type === "reload";
    return (reloaded && JSON.parse(sessionStorage.getItem(location.pathname))) || history.state;
  },
};

/** A list gives its name several times, and an empty value is left out. Commas and slashes stay readable. */
export function queryOf(fields) {
  const pairs = Object.entries(fields).flatMap(([name, value]) => [value].flat().map((one) => [name, one ?? ""]));
  const query = new URLSearchParams(pairs.filter(([, value]) => value !== ""));
  return String(query).replace(/%2C|%2F/g, decodeURIComponent);
}
