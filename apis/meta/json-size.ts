import { isObject, stringify, type Json } from './json.js';

export interface JsonSize {
  /** About the length of the compact JSON. */
  bytes: number;
  /** All values, at any depth. */
  values: number;
  /** The same without the scalars in lists, which cost little to track. */
  fields: number;
}

/** Stops counting once `bytes` is past `maxBytes`, since shared parts can make a small value stand for a huge one. */
export function sizeOfJson(root: Json | undefined, maxBytes = Infinity): JsonSize {
  const size = { bytes: 0, values: 0, fields: 0 };
  // Not recursive, because an object on the host may nest deeper than the call stack allows.
  const pending: (Json | undefined)[] = [root];
  while (pending.length > 0 && size.bytes <= maxBytes) {
    const value = pending.pop();
    size.values++;
    if (Array.isArray(value)) {
      size.bytes += 2 + value.length;
      for (const item of value) {
        pending.push(item);
        if (Array.isArray(item) || isObject(item)) size.fields++;
      }
    } else if (isObject(value)) {
      size.bytes += 2;
      for (const key of Object.keys(value)) {
        if (value[key] === undefined) continue;
        pending.push(value[key]);
        size.bytes += key.length + 4;
        size.fields++;
      }
    } else {
      size.bytes += typeof value === 'string' ? value.length + 2 : stringify(value ?? null).length;
    }
  }
  return size;
}
