import { decodeJson } from '../../apis/codec/json-codec.js';
import type { ApplicationDefinition } from '../../apis/cozystack/types.js';
import { isObject, type JsonObject } from '../../apis/meta/json.js';
import { tryParse } from '../../apis/meta/mistakes.js';
import type { Place } from '../../apis/meta/place.js';
import { inAnnotation, type Finding, type Verdict } from './finding.js';

/** One object in an annotation's JSON list. */
export interface Entry {
  value: JsonObject;
  /** Places a verdict at one of its keys. */
  at(place: Place, verdict: Verdict): Finding;
}

/** The entries as they are written, valid or not. There are none if the annotation is no list, which its parser says. */
export function listEntries({ metadata }: ApplicationDefinition, key: string): Entry[] {
  const list = tryParse(() => decodeJson(metadata.annotations?.[key] ?? '[]').value);
  return (Array.isArray(list) ? list : []).flatMap((value, index) => {
    const at: Entry['at'] = (place, verdict) =>
      inAnnotation(key, [index, ...place], { ...verdict, message: `entry ${index + 1}: ${verdict.message}` });
    return isObject(value) ? [{ value, at }] : [];
  });
}
