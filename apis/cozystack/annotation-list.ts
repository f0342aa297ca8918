import { decodeJson } from '../codec/json-codec.js';
import { isObject, type JsonObject } from '../meta/json.js';
import { messageOf } from '../meta/status.js';

/** Reads an annotation that holds a JSON list of objects. An unknown key is an error, since it may be a misspelling. */
export function parseAnnotationList<T>(
  text: string | undefined,
  keys: readonly string[],
  parse: (entry: JsonObject) => T,
): T[] {
  if (!text?.trim()) return [];
  const { value } = decodeJson(text);
  if (!Array.isArray(value)) throw new Error('must be a JSON list');
  return value.map((entry, index) => {
    try {
      if (!isObject(entry)) throw new Error('must be an object');
      const unknown = Object.keys(entry).find((key) => !keys.includes(key));
      if (unknown !== undefined)
        throw new Error(`unknown key ${JSON.stringify(unknown)}; the keys are ${keys.join(', ')}`);
      return parse(entry);
    } catch (cause) {
      throw new Error(`entry ${index + 1}: ${messageOf(cause)}`, { cause });
    }
  });
}
