import { CelError, clip } from './errors.js';
import { CelList, CelMap, CelObject, numberOf, Optional, typeName, type CelValue } from './values.js';

/** `a.b` and `a[b]`. A missing member is an error, unless `a` is an optional: then it is `optional.none()`. */
export function member(container: CelValue, key: CelValue): CelValue {
  if (container instanceof Optional) return optionalMember(container, key);
  const value = find(container, key);
  if (value !== undefined) return value;
  const shown = typeof key === 'object' ? (numberOf(key) ?? typeName(key)) : key;
  throw new CelError(`${container instanceof CelList ? 'index out of bounds' : 'no such key'}: ${clip(String(shown))}`);
}

/** `a.?b`, `a[?b]` and `has(a.b)`. On null or a scalar, the member is absent rather than an error. */
export function optionalMember(container: CelValue, key: CelValue): Optional {
  const present = container instanceof Optional ? container.value : container;
  return present === undefined ? Optional.NONE : new Optional(find(present, key));
}

function find(container: CelValue, key: CelValue): CelValue | undefined {
  if (container instanceof CelMap) return container.get(key);
  if (container instanceof CelObject) return container.fields?.get(key);
  if (!(container instanceof CelList)) return undefined;
  const index = Number(numberOf(key));
  if (!Number.isInteger(index)) throw new CelError(`unsupported index type '${typeName(key)}' in list`);
  return index >= 0 && index < container.size ? container.at(index) : undefined;
}
