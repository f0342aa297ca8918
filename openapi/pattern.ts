import { LRUCache } from 'lru-cache';
import { RE2JS } from 're2js';

/** A regular expression in Go's syntax. It searches, and runs in linear time. */
export interface Pattern {
  source: string;
  test(text: string): boolean;
}

// Most kinds repeat one pattern, the one for quantities.
const compiled = new LRUCache<string, Pattern>({ max: 1000 });

/** Throws if RE2 rejects the expression. */
export function compilePattern(source: string): Pattern {
  const known = compiled.get(source);
  if (known) return known;
  const expression = RE2JS.compile(source);
  // ajv tells patterns apart by `toString`, and would otherwise take every one for the first.
  const pattern = { source, test: (text: string) => expression.test(text), toString: () => source };
  compiled.set(source, pattern);
  return pattern;
}
