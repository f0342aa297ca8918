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

function child(value: Json | undefined, step: string | number): Json | undefined {
  if (Array.isArray(value)) return value[Number(step)];
  return isObject(value) ? getOwn(value, String(step)) : undefined;
}
