import { createHash } from 'node:crypto';
import { isObject, type Json } from '../../../apis/meta/json.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { goJson } from './go-json.js';
import { isBlank, storedFields } from './tracked-fields.js';

const DIGEST_LENGTH = 12;
const MAX_DEPTH = 256;

/**
 * A digest of which fields an object has. If it differs from the one stored with managedFields, those are stale.
 * Scalars count only inside lists, where they identify items, so the digest says nothing of a Secret's content. Objects
 * store this digest: a change to this function makes all their managedFields stale.
 */
export function shapeOf(stored: KubeObject): string {
  const { metadata, ...content } = storedFields(stored);
  const { generateName, ...collections } = metadata;
  const fields = Object.entries({ ...content, metadata: collections }).filter(([, value]) => !isBlank(value));
  const text = outline(Object.fromEntries(fields), false, 0);
  return createHash('sha256').update(text).digest('base64url').slice(0, DIGEST_LENGTH);
}

function outline(value: Json, inList: boolean, depth: number): string {
  if (depth > MAX_DEPTH) return '';
  if (Array.isArray(value)) {
    // Unlike `join`, `+` does not copy the text again at each level.
    const items = value.reduce<string>(
      (text, item, i) => text + (i > 0 ? ',' : '') + outline(item, true, depth + 1),
      '',
    );
    return `[${items}]`;
  }
  if (!isObject(value)) return inList ? goJson(value) : '';
  let text = '{';
  for (const key of Object.keys(value).sort()) {
    const member = value[key];
    if (member !== undefined) text += `${JSON.stringify(key)}:${outline(member, inList, depth + 1)},`;
  }
  return `${text}}`;
}
