const MAX_COMPARED = 64;
/** A slip changes at most one character in three, and no more than this many. */
const MAX_SLIPS = 3;
/** A shorter word begins too many others to be taken for a part of one. */
const MIN_STEM = 4;

/** The name of which the key is a slip: it differs only in case, or by a few characters. */
export function misspeltName(key: string, names: readonly string[]): string | undefined {
  const letters = comparable(key);
  const distances = names.map((name) => {
    const distance = editDistance(letters, comparable(name), MAX_SLIPS);
    return distance <= Math.min(MAX_SLIPS, Math.max(key.length, name.length) / 3) ? distance : Infinity;
  });
  const least = distances.reduce((a, b) => Math.min(a, b), Infinity);
  return least === Infinity ? undefined : names[distances.indexOf(least)];
}

/** The name of which the key is a slip or, failing that, one that begins with the key or that the key begins with. */
export function similarName(key: string, names: readonly string[]): string | undefined {
  return misspeltName(key, names) ?? names.find((one) => beginsWith(one, key) || beginsWith(key, one));
}

/**
 * The end of a message, such as `; did you mean "size"?`. It is empty if no name is similar to the key. `shown` gives
 * what to write in the name's place.
 */
export function suggestion(key: string, names: readonly string[], shown = (name: string): string => name): string {
  const name = similarName(key, names);
  return name === undefined ? '' : didYouMean(shown(name));
}

export function didYouMean(text: string): string {
  return `; did you mean ${JSON.stringify(text)}?`;
}

/** The edit distance of two words, in any case. */
export function spellingDistance(a: string, b: string): number {
  return editDistance(comparable(a), comparable(b));
}

function beginsWith(word: string, stem: string): boolean {
  return stem.length >= MIN_STEM && word.slice(0, stem.length).toLowerCase() === stem.toLowerCase();
}

function comparable(key: string): string[] {
  return [...key.slice(0, MAX_COMPARED).toLowerCase()];
}

/**
 * How many characters must be added, dropped, replaced or swapped with the next to turn one word into the other. It may
 * give `Infinity` for more than `limit`, which saves most of the work on words that are not alike.
 */
function editDistance(from: string[], to: string[], limit = Infinity): number {
  if (Math.abs(from.length - to.length) > limit) return Infinity;
  let costs = to.map((_, column) => column + 1);
  let earlier = costs;
  for (const [row, letter] of from.entries()) {
    let [diagonal, left] = [row, row + 1];
    const next = costs.map((above, column) => {
      const swapped = row > 0 && letter === to[column - 1] && from[row - 1] === to[column];
      const bySwap = swapped ? (earlier[column - 2] ?? row - 1) + 1 : Infinity;
      left = Math.min(above + 1, left + 1, diagonal + (letter === to[column] ? 0 : 1), bySwap);
      diagonal = above;
      return left;
    });
    if (row >= limit && next.every((cost) => cost > limit)) return Infinity;
    [earlier, costs] = [costs, next];
  }
  return costs.at(-1) ?? from.length;
}
