import { createHash } from 'node:crypto';

/** Repeatable text that deflate cannot shorten by more than base64 lengthens it. */
export function noise(length: number, seed: string | number = '') {
  return createHash('shake256', { outputLength: length }).update(String(seed)).digest('base64url').slice(0, length);
}

/** A map whose keys are such text. */
export function noisyMap<T>(count: number, value: T): Record<string, T> {
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [noise(60, index), value]));
}
