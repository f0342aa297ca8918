import {
  canonicalJson,
  entriesOf,
  getOwn,
  isNumber,
  isObject,
  numericValue,
  type Json,
  type JsonObject,
} from '../../apis/meta/json.js';
import { memberSchema, type Schema } from '../../apis/meta/schema.js';
import { applyDefaults, defaultValue, hasDefault } from './defaults.js';

/** One field as it was sent, as it is stored, and as a read shows it with defaults. */
interface FieldValues {
  sent: Json;
  stored: Json | undefined;
  read: Json | undefined;
}

/**
 * Whether `sent` omits a default that a read of `stored` shows, which proves that it is not an edited copy of that
 * read. Omitted zero values do not count, since Go clients drop those. Nor does a stored value: omitting it removes it.
 */
export function leavesOutDefault(schema: Schema, sent: JsonObject, stored: JsonObject): boolean {
  return leavesOut(schema, { sent, stored, read: applyDefaults(schema, stored) });
}

function leavesOut(schema: Schema | undefined, { sent, stored, read }: FieldValues): boolean {
  if (!schema) return false;
  if (Array.isArray(sent) && Array.isArray(read)) {
    const storedItems = Array.isArray(stored) ? stored : [];
    // Only unchanged items are compared. Any other may be new, and a new item omits its defaults anyway.
    const indexOf = new Map(read.map((item, index) => [canonicalJson(item), index]));
    return sent.some((item) => {
      const index = indexOf.get(canonicalJson(defaultValue(schema.items, item) ?? null));
      return (
        index !== undefined && leavesOut(schema.items, { sent: item, stored: storedItems[index], read: read[index] })
      );
    });
  }
  if (!isObject(sent) || !isObject(read)) return false;
  return entriesOf(read).some(([key, shown]) => {
    const member = getOwn(sent, key);
    const storedMember = isObject(stored) ? getOwn(stored, key) : undefined;
    if (member !== undefined) {
      return leavesOut(memberSchema(schema, key), { sent: member, stored: storedMember, read: shown });
    }
    return storedMember === undefined && hasDefault(getOwn(schema.properties, key)) && !isZeroValue(shown);
  });
}

function isZeroValue(value: Json): boolean {
  if (Array.isArray(value)) return value.length === 0;
  if (isObject(value)) return entriesOf(value).every(([, member]) => isZeroValue(member));
  return isNumber(value) ? numericValue(value) === 0 : !value;
}
