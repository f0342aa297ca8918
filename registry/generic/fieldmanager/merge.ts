import { getOwn, isObject, setOwn, type Json, type JsonObject } from '../../../apis/meta/json.js';
import { badRequest } from '../../../apis/meta/status.js';
import type { FieldType } from './field-type.js';
import { describeElement } from './path-element.js';
import { itemElement, typedChildren, type TypedChild, type TypedValue } from './typed-value.js';

/** Merges an applied configuration into the live value. It removes no field; prune.ts does that. */
export function merge(live: Json | undefined, config: Json, type: FieldType): Json {
  if (live === undefined) return config;
  if (config === null) return typedChildren({ value: live, type })?.size ? live : null;
  if (type.object && isObject(live) && isObject(config)) {
    const merged: JsonObject = { ...live };
    for (const name of Object.keys(config)) {
      const member = config[name];
      if (member === undefined) continue;
      setOwn(merged, name, merge(getOwn(live, name), member, type.object.declared.get(name) ?? type.object.other));
    }
    return merged;
  }
  if (!type.list || !Array.isArray(live) || !Array.isArray(config)) return config;
  const liveItems = typedChildren({ value: live, type });
  const configItems = typedChildren({ value: config, type });
  return liveItems && configItems ? mergeItems(live, liveItems, configItems, type.list) : config;
}

/**
 * Applied items come out in the applied order. The other live items keep their order, and each goes as early as it can
 * while staying after the applied items that preceded it and have not moved.
 */
function mergeItems(
  live: Json[],
  liveItems: Map<string, TypedChild>,
  configItems: Map<string, TypedChild>,
  list: NonNullable<FieldType['list']>,
): Json[] {
  const merged: Json[] = [];
  const liveElements = live.map((item) => itemElement(item, list) ?? '');
  const anchors = [...configItems.keys()].filter((element) => liveItems.has(element));
  let position = 0;
  let anchorsPassed = 0;

  const keepOthersUpTo = (anchor: string | undefined): void => {
    for (; position < live.length && liveElements[position] !== anchor; position++) {
      if (!configItems.has(liveElements[position] ?? '')) merged.push(live[position] ?? null);
    }
  };

  for (const [element, { value }] of configItems) {
    keepOthersUpTo(anchors[anchorsPassed]);
    const current = liveItems.get(element);
    merged.push(merge(current?.duplicated ? undefined : current?.value, value, list.item));
    if (current) anchorsPassed++;
  }
  keepOthersUpTo(undefined);
  return merged;
}

/** Refuses applied list items with missing or duplicate keys, since they cannot be matched with live items. */
export function checkListItems(config: TypedValue, path = ''): void {
  const { value, type } = config;
  const parts = typedChildren(config);
  const { list } = type;
  if (!parts && list?.keys.length && Array.isArray(value)) {
    const index = value.findIndex((item) => isObject(item) && itemElement(item, list) === undefined);
    if (index >= 0) throw badRequest(`${path}: element ${index} omits all key fields (${list.keys.join(', ')})`);
  }
  for (const [element, part] of parts ?? []) {
    if (part.duplicated) throw badRequest(`${path}: duplicate entries for key ${describeElement(element)}`);
    if (typeof part.value === 'object') checkListItems(part, path + describeElement(element));
  }
}
