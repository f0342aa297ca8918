import { decodeJson } from '../codec/json-codec.js';
import { isObject, type Json, type JsonObject } from '../meta/json.js';
import { mistakesIn, throwIfAny, type Mistake } from '../meta/mistakes.js';

/** The server parses on its event loop, and wording a mistake can take a search of the schema. */
const MAX_MISTAKES = 100;

/**
 * Reads an annotation that holds a JSON list of objects, and throws the mistakes of its entries. An unknown key is
 * one, since it may be a misspelling.
 */
export function parseAnnotationList<T>(
  text: string | undefined,
  keys: readonly string[],
  parse: (entry: JsonObject) => T,
): T[] {
  if (!text?.trim()) return [];
  const { value } = decodeJson(text);
  if (!Array.isArray(value)) throw new Error('must be a JSON list');
  const mistakes: Mistake[] = [];
  const parsed = value.flatMap((entry, index) => {
    if (mistakes.length >= MAX_MISTAKES) return [];
    try {
      return [parse(withKnownKeys(entry, keys))];
    } catch (error) {
      for (const { place, message } of mistakesIn(error, index)) {
        mistakes.push({ place, message: `entry ${index + 1}: ${message}` });
      }
      return [];
    }
  });
  throwIfAny(mistakes);
  return parsed;
}

function withKnownKeys(entry: Json, keys: readonly string[]): JsonObject {
  if (!isObject(entry)) throw new Error('must be an object');
  throwIfAny(
    Object.keys(entry)
      .filter((key) => !keys.includes(key))
      .map((key) => ({ place: [key], message: `unknown key ${JSON.stringify(key)}; the keys are ${keys.join(', ')}` })),
  );
  return entry;
}
