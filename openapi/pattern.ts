import { LRUCache } from 'lru-cache';
import { RE2JS } from 're2js';

/** A regular expression in Go's syntax. It is not anchored, and runs in linear time. */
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
  // ajv caches patterns by `toString`. Without it, they would all be the same pattern to ajv.
  const pattern = { source, test: (text: string) => expression.test(text), toString: () => source };
  compiled.set(source, pattern);
  return pattern;
}
