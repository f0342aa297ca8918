import { getOwn, setOwn } from '../../apis/meta/json.js';

const NON_ASCII = /[\x80-\xff]/;

/** A request's headers, line by line and as UTF-8. Node joins repeated lines by commas, but a group may contain one. */
export class HeaderLines {
  readonly #lines = new Map<string, string[]>();

  constructor(rawHeaders: readonly string[]) {
    for (let index = 0; index < rawHeaders.length; index += 2) {
      const name = (rawHeaders[index] ?? '').toLowerCase();
      const value = rawHeaders[index + 1] ?? '';
      const earlier = this.#lines.get(name);
      if (earlier) earlier.push(value);
      else this.#lines.set(name, [value]);
    }
  }

  /** Every line of the header, whose name is given in lower case. */
  all(name: string): string[] {
    return this.#lines.get(name)?.map(asUtf8) ?? [];
  }

  /** The first of these headers whose first line is not empty. */
  first(names: readonly string[]): string | undefined {
    for (const name of names) {
      const value = this.#lines.get(name)?.[0];
      if (value) return asUtf8(value);
    }
    return undefined;
  }

  /** A user's extras: the headers under these prefixes, by the percent-decoded rest of their names. */
  extras(prefixes: readonly string[]): Record<string, string[]> | undefined {
    let extras: Record<string, string[]> | undefined;
    for (const prefix of prefixes) {
      for (const name of this.#lines.keys()) {
        if (!name.startsWith(prefix)) continue;
        const key = unescapeKey(name.slice(prefix.length));
        extras ??= {};
        setOwn(extras, key, [...(getOwn(extras, key) ?? []), ...this.all(name)]);
      }
    }
    return extras;
  }
}

function asUtf8(value: string): string {
  return NON_ASCII.test(value) ? Buffer.from(value, 'latin1').toString() : value;
}

function unescapeKey(key: string): string {
  try {
    return decodeURIComponent(key);
  } catch {
    return key;
  }
}
