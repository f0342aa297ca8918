import { escapePointerKey } from '../../patch/json-patch.js';
import { PRICE } from '../runtime/cost.js';
import { func, type Overload } from '../runtime/overloads.js';

export const OBJECT_TYPE = 'Object';
export const JSON_PATCH_TYPE = 'JSONPatch';

/** The type of a part of an object is named after its path, such as `Object.spec.resources`. */
export function isPatchType(name: string): boolean {
  return name === JSON_PATCH_TYPE || name === OBJECT_TYPE || name.startsWith(`${OBJECT_TYPE}.`);
}

export const PATCHES: Overload[] = [
  func('jsonpatch.escapeKey', ['string'], (key, meter) => {
    meter.charge(key.length * PRICE.character);
    return escapePointerKey(key);
  }),
];
