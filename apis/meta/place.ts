import { getOwn, isObject, type Json } from './json.js';

/** The keys and indexes that lead to a value in a JSON document. */
export type Place = (string | number)[];

export function valueAtPlace(document: Json | undefined, place: Place): Json | undefined {
  return place.reduce(child, document);
}

/** As much of the place's start as the document has. */
export function existingPart(document: Json | undefined, place: Place): Place {
  const missing = place.findIndex((_, depth) => valueAtPlace(document, place.slice(0, depth + 1)) === undefined);
  return missing < 0 ? place : place.slice(0, missing);
}

/** Such as `spec.disks[0].name`. */
export function placeText(place: Place): string {
  return place.map((step, depth) => (typeof step === 'number' ? `[${step}]` : depth ? `.${step}` : step)).join('');
}

/**
 * Follows the end of a field path, such as `.disks[0].name`, as far as the value goes; `rest` is what is left of it. A
 * key may hold dots, so the value's own keys decide where one ends.
 */
export function followFieldPath(value: Json | undefined, path: string): { place: Place; rest: string } {
  const steps: Place = Array.isArray(value) ? [...value.keys()] : isObject(value) ? Object.keys(value) : [];
  for (const step of steps.sort((a, b) => String(b).length - String(a).length)) {
    const spelt = [`.${step}`, `[${step}]`].find(
      (one) => path.startsWith(one) && /^$|^[.[]/.test(path.slice(one.length)),
    );
    if (!spelt) continue;
    const { place, rest } = followFieldPath(child(value, step), path.slice(spelt.length));
    return { place: [step, ...place], rest };
  }
  return { place: [], rest: path };
}

function child(value: Json | undefined, step: string | number): Json | undefined {
  if (Array.isArray(value)) return value[Number(step)];
  return isObject(value) ? getOwn(value, String(step)) : undefined;
}
