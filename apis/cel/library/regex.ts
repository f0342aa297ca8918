import { LRUCache } from 'lru-cache';
import { RE2JS, RE2JSException } from 're2js';
import type { Meter } from '../runtime/cost.js';
import { CelError, clip } from '../runtime/errors.js';
import { func, method, type Overload } from '../runtime/overloads.js';
import { CelList } from '../runtime/values.js';

/** Kubernetes charges this per character of text and of pattern. We count instructions, so `a{99}` costs more. */
const STEP_PRICE = 0.025;
const INSTRUCTION_PRICE = 20;
const MILLISECOND_PRICE = 500;
const MAX_REPEAT = 1000;
/** What a Unicode class, and a case-insensitive range beyond ASCII, take to compile, counted in instructions. */
const UNICODE_CLASS_WEIGHT = 100;
const FOLDED_RANGE_WEIGHT = 5000;

const compiled = new LRUCache<string, RE2JS>({ max: 256, maxSize: 200_000, sizeCalculation: (re) => re.programSize() });

/** An upper bound on the work of compiling a pattern, so that it can be charged before the work is done. */
function weightOf(pattern: string): number {
  let weight = pattern.length;
  let groupRepeats = 1;
  for (const { 1: least, 2: most, index } of pattern.matchAll(/\{(\d{1,4})(?:,(\d{0,4}))?\}/g)) {
    const count = Math.max(1, Number(most || least));
    // A count after a group or a `\Q...\E` literal is assumed to repeat the whole pattern.
    if (/[)E]/.test(pattern.charAt(index - 1))) groupRepeats *= count;
    else weight += count;
  }
  const classes = pattern.match(/\\p/gi)?.length ?? 0;
  const wideRanges = /\(\?[a-zA-Z]*i/.test(pattern) ? (pattern.match(/-(?:\\x\{|[^\0-\xff])/g)?.length ?? 0) : 0;
  const instructions = Math.min(weight * groupRepeats, pattern.length * MAX_REPEAT);
  return instructions + classes * UNICODE_CLASS_WEIGHT + wideRanges * FOLDED_RANGE_WEIGHT;
}

export function compileRegex(pattern: string, meter: Meter): RE2JS {
  const known = compiled.get(pattern);
  if (known) return known;
  meter.charge(pattern.length * INSTRUCTION_PRICE);
  meter.charge(100 + weightOf(pattern) * 2);
  try {
    const regex = RE2JS.compile(pattern);
    compiled.set(pattern, regex);
    return regex;
  } catch (error) {
    throw error instanceof RE2JSException ? new CelError(clip(error.message)) : error;
  }
}

function prepare(text: string, pattern: string, meter: Meter): RE2JS {
  const regex = compileRegex(pattern, meter);
  meter.charge((text.length + 1) * regex.programSize() * STEP_PRICE);
  return regex;
}

/** At most `limit` matches; all of them if it is negative. */
function findAll(text: string, pattern: string, limit: bigint, meter: Meter): string[] {
  const matcher = prepare(text, pattern, meter).matcher(text);
  const found: string[] = [];
  let previousEnd = -1;
  let clock = performance.now();
  while (found.length !== Number(limit) && matcher.find()) {
    // As in Go, an empty match right after another match does not count.
    if (matcher.end() !== previousEnd) found.push(matcher.group() ?? '');
    previousEnd = matcher.end();
    // A search may read far past its match, and RE2 does not say how far, so the elapsed time is charged.
    const now = performance.now();
    meter.charge(1 + (now - clock) * MILLISECOND_PRICE);
    clock = now;
  }
  return found;
}

export const REGEX: Overload[] = [
  ...[func, method].map((declare) =>
    declare('matches', ['string', 'string'], (text, pattern, meter) => prepare(text, pattern, meter).test(text)),
  ),
  method('find', ['string', 'string'], (text, pattern, meter) => {
    const matcher = prepare(text, pattern, meter).matcher(text);
    return matcher.find() ? matcher.group() : '';
  }),
  method('findAll', ['string', 'string'], (text, pattern, meter) => CelList.of(findAll(text, pattern, -1n, meter))),
  method('findAll', ['string', 'string', 'int'], (...args) => CelList.of(findAll(...args))),
];
