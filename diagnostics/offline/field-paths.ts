/** Finds the field of a manifest that one of the server's messages speaks of. */
import { followFieldPath, unquote } from '../../apis/meta/field-path.js';
import { isObject, type JsonObject } from '../../apis/meta/json.js';
import { valueAtPlace, type Place } from '../../apis/meta/place.js';

const PATH_STARTS = [/\b(spec|metadata)[.[]\S/, /(?<=^|^the )(spec|metadata|kind)\b/];
const QUOTED = /"(?:[^"\\]|\\.)*"/;

/** The first path in a message, as far as the manifest has it. A key or value that it quotes leads one step further. */
export function pathInMessage(manifest: JsonObject, message: string): Place {
  // The Warning about nulls lists paths below the spec.
  const text = message.replace(/^spec: /, 'spec.');
  const start = PATH_STARTS.map((pattern) => text.search(pattern)).find((at) => at >= 0);
  if (start === undefined) return [];
  const path = pathOf(manifest, text.slice(start));
  const value = valueAtPlace(manifest, path);
  const quoted = unquote(QUOTED.exec(text)?.[0]);
  if (quoted === undefined || !isObject(value)) return path;
  const key = Object.hasOwn(value, quoted) ? quoted : Object.keys(value).find((one) => value[one] === quoted);
  return key === undefined ? path : [...path, key];
}

/** A path such as `spec.users.ann.roles[0]`, as far as the manifest has it. */
export function pathOf(manifest: JsonObject, field: string): Place {
  return followFieldPath(manifest, `.${field}`).place;
}
