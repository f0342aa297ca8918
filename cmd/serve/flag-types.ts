import { isIP } from 'node:net';
import { parseDuration } from '../../apis/meta/duration.js';

/** How the text of a flag is read. The syntax is Go's. */
export interface FlagType<T> {
  /** Stands for the value in `--help`. */
  placeholder: string;
  /** Takes every occurrence of the flag, in order. Throws an Error that says what is wanted. */
  parse(texts: readonly string[]): T;
}

/** Timers hold 31 bits of milliseconds, which is a little more than this. */
const LONGEST_WAIT = '576h';

/** Each occurrence must be valid, and the last one counts. */
export function single<T>(placeholder: string, parse: (text: string) => T): FlagType<T> {
  return { placeholder, parse: (texts) => texts.map(parse).at(-1) as T };
}

/** Comma-separated, and repeats add up. */
export function listOf<T>(parse: (items: string[]) => T): FlagType<T> {
  const split = (text: string): string[] => text.split(',').map((item) => item.trim());
  return { placeholder: 'list', parse: (texts) => parse(texts.flatMap(split).filter(Boolean)) };
}

export const list = listOf((items) => items);
export const path = single('path', (text) => text);

export const boolean = single('bool', (text) => {
  if (/^(1|t|T|true|True|TRUE)$/.test(text)) return true;
  if (/^(0|f|F|false|False|FALSE)$/.test(text)) return false;
  throw new Error('must be true or false');
});

export const address = single('ip', (text) => {
  if (!isIP(text)) throw new Error('must be an IP address');
  return text;
});

export function integer(min: number, max = 2 ** 31 - 1): FlagType<number> {
  return single('number', (text) => {
    const value = /^[+-]?\d+$/.test(text) ? Number(text) : NaN;
    if (!(value >= min && value <= max)) throw new Error(`must be a whole number from ${min} to ${max}`);
    return value;
  });
}

export const bytes = single('bytes', (text) => {
  const [, digits, unit = ''] = /^(\d+)(Ki|Mi|Gi)?$/.exec(text) ?? [];
  if (digits === undefined) throw new Error('must be a whole number of bytes, Ki, Mi or Gi, such as 256Mi');
  return Number(digits) * 1024 ** ['', 'Ki', 'Mi', 'Gi'].indexOf(unit);
});

export function oneOf<const T extends string>(...choices: T[]): FlagType<T> {
  return single('name', (text) => {
    if (!choices.includes(text as T)) throw new Error(`must be one of ${choices.join(', ')}`);
    return text as T;
  });
}

/** In nanoseconds. */
export const positiveDuration = single('duration', (text) => {
  const value = parseDuration(text);
  if (value <= 0n) throw new Error('must be above zero');
  return value;
});

/** A duration that this process itself waits for, in nanoseconds. */
export function wait(least: string): FlagType<bigint> {
  return single('duration', (text) => {
    const value = parseDuration(text);
    if (value < parseDuration(least) || value > parseDuration(LONGEST_WAIT)) {
      throw new Error(`must be from ${least} to ${LONGEST_WAIT}`);
    }
    return value;
  });
}
