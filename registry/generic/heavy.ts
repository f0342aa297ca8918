/**
 * Tells light objects from heavy ones. The time that an object takes grows with the number of its values, and a write of
 * the largest takes seconds. So the main thread handles only light objects, and worker threads handle the others.
 */
import { parseJson } from '../../apis/codec/json-codec.js';
import { sizeOfJson } from '../../apis/meta/json-size.js';
import type { Json } from '../../apis/meta/json.js';
import type { KubeObject } from '../../apis/meta/types.js';
import type { EncodedObject } from '../../client/encoded-object.js';

const LIGHT = { values: 2000, bytes: 256 * 1024 };

/** In JSON or YAML, each value has one or two of these before it. */
const PUNCTUATION = new Uint8Array(256);
for (const byte of Buffer.from(',:[{-?\n')) PUNCTUATION[byte] = 1;
const MAX_PUNCTUATION = 2 * LIGHT.values;

/** The work was not done, and nothing was stored: it has to start again in a worker thread. */
export class TooHeavy extends Error {}

/** Judges JSON or YAML without parsing it. */
export function isHeavyText(text: Uint8Array): boolean {
  if (text.length > LIGHT.bytes) return true;
  if (text.length <= MAX_PUNCTUATION) return false;
  let count = 0;
  for (let at = 0; at < text.length; at++) count += PUNCTUATION[text[at] as number] as number;
  return count > MAX_PUNCTUATION;
}

/** A light text can give a heavy value, through defaults, YAML aliases or the copies of a JSON patch. */
function isHeavyValue(value: Json): boolean {
  const { bytes, values } = sizeOfJson(value, LIGHT.bytes);
  return bytes > LIGHT.bytes || values > LIGHT.values;
}

/** On the main thread, throws `TooHeavy` for a heavy text or value. */
export function requireLight({ lightOnly }: { lightOnly?: boolean }, content: Uint8Array | Json): void {
  if (lightOnly && (content instanceof Uint8Array ? isHeavyText(content) : isHeavyValue(content))) throw new TooHeavy();
}

/** Parses an object from the host. On the main thread, throws `TooHeavy` for a heavy one. */
export function decodeLight<T extends KubeObject>(context: { lightOnly?: boolean }, object: EncodedObject<T>): T {
  const json = Buffer.concat(object.withoutManagedFields());
  requireLight(context, json);
  return parseJson(json.toString()) as T;
}
