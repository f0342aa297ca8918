import { copyObject, getOwn, isObject, setOwn, type Json, type JsonObject } from '../../../apis/meta/json.js';
import { badRequest } from '../../../apis/meta/status.js';
import type { FieldType, ListType } from './field-type.js';
import { describeElement } from './path-element.js';
import { itemElement, listItems, typedChildren, type TypedChild, type TypedValue } from './typed-value.js';

/**
 * Merges an applied configuration into the live value. It removes no field; prune.ts does that. What does not change
 * stays the same value, so that later comparisons pass over it at once.
 */
export function merge(live: Json | undefined, config: Json, type: FieldType): Json {
  if (live === undefined) return config;
  if (config === null) return typedChildren({ value: live, type })?.size ? live : null;
  if (type.object && isObject(live) && isObject(config)) {
    let merged: JsonObject | undefined;
    for (const name of Object.keys(config)) {
      const [current, applied] = [getOwn(live, name), config[name]];
      if (applied === undefined) continue;
      const member = merge(current, applied, type.object.declared.get(name) ?? type.object.other);
      if (member !== current) setOwn((merged ??= copyObject(live)), name, member);
    }
    return merged ?? live;
  }
  if (!type.list || !Array.isArray(live) || !Array.isArray(config)) return config;
  const liveItems = listItems(live, type.list);
  const configItems = listItems(config, type.list);
  if (!liveItems || !configItems) return config;
  const merged = mergeItems(live, liveItems, configItems, type.list);
  return merged.length === live.length && merged.every((item, index) => item === live[index]) ? live : merged;
}

/**
 * Applied items come out in the applied order. The other live items keep their order, and each goes as early as it can
 * while staying after the applied items that preceded it and have not moved.
 */
function mergeItems(
  live: Json[],
  liveItems: Map<string, TypedChild>,
  configItems: Map<string, TypedChild>,
  list: ListType,
): Json[] {
  const merged: Json[] = [];
  const liveElements =
    liveItems.size === live.length ? [...liveItems.keys()] : live.map((item) => itemElement(item, list) ?? '');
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
  if (!type.hasLists) return;
  const parts = typedChildren(config);
  const { list } = type;
  if (!parts && list?.keys.length && Array.isArray(value)) {
    const index = value.findIndex((item) => isObject(item) && itemElement(item, list) === undefined);
    if (index >= 0) throw badRequest(`${path}: element ${index} omits all key fields (${list.keys.join(', ')})`);
  }
  for (const [element, part] of parts ?? []) {
    if (part.duplicated) throw badRequest(`${path}: duplicate entries for key ${describeElement(element)}`);
    if (part.type.hasLists) checkListItems(part, path + describeElement(element));
  }
}
