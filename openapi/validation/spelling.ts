const MAX_COMPARED = 64;

/** The name that is spelt most like the key. `names` must not be empty. */
export function nearestSpelling(key: string, names: readonly string[]): string {
  return names
    .map((name) => ({ name, distance: spellingDistance(key, name) }))
    .reduce((best, next) => (next.distance < best.distance ? next : best)).name;
}

/** Suggests the name for the key, as a question if the two are alike. `shown` is what to write in the name's place. */
export function spellingHint(key: string, name: string, shown = name): string {
  const quoted = JSON.stringify(shown);
  return spellingDistance(key, name) <= key.length / 2
    ? `did you mean ${quoted}?`
    : `the nearest known one is ${quoted}`;
}

/** The edit distance of two words, in any case. */
export function spellingDistance(a: string, b: string): number {
  return editDistance(comparable(a), comparable(b));
}

function comparable(key: string): string[] {
  return [...key.slice(0, MAX_COMPARED).toLowerCase()];
}

/** How many characters must be added, dropped or replaced to turn one word into the other. */
function editDistance(from: string[], to: string[]): number {
  let costs = to.map((_, column) => column + 1);
  for (const [row, letter] of from.entries()) {
    let [diagonal, left] = [row, row + 1];
    costs = costs.map((above, column) => {
      left = Math.min(above + 1, left + 1, diagonal + (letter === to[column] ? 0 : 1));
      diagonal = above;
      return left;
    });
  }
  return costs.at(-1) ?? from.length;
}
