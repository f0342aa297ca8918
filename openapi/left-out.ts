import {
  canonicalJson,
  entriesOf,
  getOwn,
  isNumber,
  isObject,
  numericValue,
  type Json,
  type JsonObject,
} from '../apis/meta/json.js';
import { memberSchema, type Schema } from '../apis/meta/schema.js';
import { applyDefaults, defaultValue, hasDefault } from './defaults.js';

/** One place in the spec. */
interface Place {
  sent: Json;
  stored: Json | undefined;
  read: Json | undefined;
}

/**
 * Whether a spec lacks a default that a read of `stored` shows, so that it cannot have been made from that read.
 * Zero values do not count, because typed clients leave those out. Neither does a stored value: that is a removal.
 */
export function leavesOutDefault(schema: Schema, sent: JsonObject, stored: JsonObject): boolean {
  return leavesOut(schema, { sent, stored, read: applyDefaults(schema, stored) });
}

function leavesOut(schema: Schema | undefined, { sent, stored, read }: Place): boolean {
  if (!schema) return false;
  if (Array.isArray(sent) && Array.isArray(read)) {
    const storedItems = Array.isArray(stored) ? stored : [];
    // An item that reads differently may be a new one, which nobody expects to have its defaults.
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
    return storedMember === undefined && hasDefault(getOwn(schema.properties, key)) && !isZero(shown);
  });
}

function isZero(value: Json): boolean {
  if (Array.isArray(value)) return value.length === 0;
  if (isObject(value)) return entriesOf(value).every(([, member]) => isZero(member));
  return isNumber(value) ? numericValue(value) === 0 : !value;
}
