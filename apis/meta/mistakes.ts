/** Lets a parser of configuration report every mistake at once, each with its place. */
import type { Place } from './place.js';
import { messageOf } from './status.js';

export interface Mistake {
  place: Place;
  message: string;
}

const MAX_NAMED = 10;

/** An error with one mistake or more. Its message names the first few. */
class Mistakes extends Error {
  readonly all: readonly Mistake[];

  constructor(all: readonly Mistake[]) {
    const named = all.slice(0, MAX_NAMED).map(({ message }) => message);
    super([...named, ...(all.length > MAX_NAMED ? [`and ${all.length - MAX_NAMED} more`] : [])].join('; '));
    this.all = all;
  }
}

export function throwIfAny(mistakes: readonly Mistake[]): void {
  if (mistakes.length > 0) throw new Mistakes(mistakes);
}

/** What a parser has thrown, placed below `parent`. An ordinary error is one mistake, at `parent` itself. */
export function mistakesIn(error: unknown, ...parent: Place): Mistake[] {
  const all = error instanceof Mistakes ? error.all : [{ place: [], message: messageOf(error) }];
  return all.map(({ place, message }) => ({ place: [...parent, ...place], message }));
}

/** The mistakes that a parser finds. Empty if it succeeds. */
export function mistakesOf(parse: () => unknown): Mistake[] {
  try {
    parse();
    return [];
  } catch (error) {
    return mistakesIn(error);
  }
}

/** For a caller that leaves a parser's mistakes for another to report. */
export function tryParse<T>(parse: () => T): T | undefined {
  try {
    return parse();
  } catch {
    return undefined;
  }
}

/** Runs the parser of each key, even after one has failed. Throws the mistakes of all, each placed at its key. */
export function parseKeys<T extends object>(parsers: { [K in keyof T]: () => T[K] }): T {
  const mistakes: Mistake[] = [];
  const parsed: Partial<T> = {};
  for (const key of Object.keys(parsers) as (keyof T & string)[]) {
    try {
      parsed[key] = parsers[key]();
    } catch (error) {
      mistakes.push(...mistakesIn(error, key));
    }
  }
  throwIfAny(mistakes);
  return parsed as T;
}

/** For use in an expression, such as `isName(value) ? value : fail('must be a name')`. */
export function fail(message: string): never {
  throw new Error(message);
}
