import { VALUES_SECRET } from '../apis/cozystack/types.js';
import { getOwn, objectAt, type JsonObject } from '../apis/meta/json.js';
import type { StringMap } from '../apis/meta/types.js';
import { APPLICATION_DEFAULTS_KEY, VALUES_KEY } from '../registry/apps/platform-defaults/values.js';

const KEYS = [VALUES_KEY, APPLICATION_DEFAULTS_KEY];
const BASE64 = /^[A-Za-z0-9+/\r\n]*={0,2}\s*$/;

/** Whether a Secret's manifest is that of the platform's values. It may leave its namespace out. */
export function isValuesSecret(secret: JsonObject): boolean {
  const { name, namespace = VALUES_SECRET.namespace } = objectAt(secret, 'metadata');
  return name === VALUES_SECRET.name && namespace === VALUES_SECRET.namespace;
}

/** Our keys in a manifest of the platform's Secret, in base64. No error quotes their content. */
export function dataOfManifest(secret: JsonObject): StringMap {
  if (!isValuesSecret(secret)) {
    throw new Error(`it is a Secret, but not ${VALUES_SECRET.name} of the namespace ${VALUES_SECRET.namespace}`);
  }
  const data: StringMap = {};
  // As in Kubernetes, stringData wins.
  for (const part of ['data', 'stringData']) {
    for (const key of KEYS) {
      const text = getOwn(objectAt(secret, part), key);
      if (text === undefined) continue;
      if (typeof text !== 'string') throw new Error(`${key} under ${part} is not a string`);
      if (part === 'data' && !BASE64.test(text)) throw new Error(`${key} under data is not base64`);
      data[key] = part === 'data' ? text : Buffer.from(text).toString('base64');
    }
  }
  if (!Object.keys(data).length) throw new Error(`it is a Secret with neither ${KEYS.join(' nor ')}`);
  return data;
}
