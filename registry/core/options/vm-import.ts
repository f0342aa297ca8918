import { decodeBody } from '../../../apis/codec/body.js';
import { getPath, isObject, type Json } from '../../../apis/meta/json.js';
import type { KubeObject } from '../../../apis/meta/types.js';

export const INVENTORY_PREFIX = 'vmimport-inventory-';

export type InventoryEntry = { id?: string; name?: string; path?: string };

const KEY = 'vms';

/** The virtual machines that Cozystack's controller found at a VMImportSource, and wrote into this ConfigMap. */
export function inventoryOf(configMap: KubeObject): InventoryEntry[] {
  const text = getPath(configMap, ['data', KEY]);
  if (typeof text !== 'string' || !text) return [];
  const malformed = (): Error =>
    new Error(`the key "${KEY}" of the ConfigMap ${configMap.metadata.name} is no JSON array of {id, name, path}`);
  let entries: Json;
  try {
    entries = decodeBody(Buffer.from(text), 'json').value ?? [];
  } catch {
    // The parser's message would quote a ConfigMap that the caller may not be allowed to read.
    throw malformed();
  }
  if (!Array.isArray(entries)) throw malformed();
  const present = entries.filter((entry) => entry !== null);
  if (!present.every(isEntry)) throw malformed();
  return present;
}

function isEntry(entry: Json): entry is InventoryEntry {
  return isObject(entry) && ['id', 'name', 'path'].every((key) => typeof (entry[key] ?? '') === 'string');
}
