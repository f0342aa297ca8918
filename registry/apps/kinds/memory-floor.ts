/** A quantity without a unit is in bytes, so `memory: 8` is a valid one, with which no workload can start. */
import { field, memberPath, type FieldError } from '../../../apis/meta/field-errors.js';
import { getOwn, isNumber, isObject, jsonEqual, objectAt, stringify, type Json } from '../../../apis/meta/json.js';
import { Quantity } from '../../../apis/meta/quantity.js';
import type { Schema } from '../../../apis/meta/schema.js';

const FLOOR = Quantity.parse('1Mi');

/** Checks each workload's `resources.memory` that differs from the stored one. Neither spec has its schema defaults. */
export function validateMemory(schema: Schema, spec: Json | undefined, stored?: Json, path = 'spec'): FieldError[] {
  if (!isObject(spec)) return [];
  return Object.entries(schema.properties ?? {}).flatMap(([key, member]) => {
    const value = getOwn(spec, key);
    if (!isObject(value)) return [];
    const before = objectAt(stored, key);
    return key === 'resources' && describesWorkload(schema)
      ? checkMemory(value['memory'], before['memory'], `${path}.resources.memory`)
      : validateMemory(member, value, before, memberPath(path, key));
  });
}

/** Cozystack's charts size a workload by these fields. Any other key named `memory` may have another unit. */
function describesWorkload({ properties = {} }: Schema): boolean {
  const isQuantity = (key: string): boolean =>
    properties['resources']?.properties?.[key]?.['x-kubernetes-int-or-string'] === true;
  return 'resourcesPreset' in properties && isQuantity('cpu') && isQuantity('memory');
}

function checkMemory(value: Json | undefined, stored: Json | undefined, path: string): FieldError[] {
  if (value === undefined || value === null || jsonEqual(value, stored)) return [];
  const amount = quantityOf(value);
  if (!amount) return [field.invalid(path, value, 'must be a quantity, such as 512Mi or 8Gi')];
  if (amount.compare(FLOOR) >= 0 || quantityOf(stored)?.compare(amount) === 0) return [];
  return [field.invalid(path, value, 'must be at least 1Mi: a plain number counts bytes, and "m" thousandths of one')];
}

function quantityOf(value: Json | undefined): Quantity | undefined {
  if (typeof value !== 'string' && !isNumber(value)) return undefined;
  try {
    return Quantity.parse(typeof value === 'string' ? value : stringify(value));
  } catch {
    return undefined;
  }
}
