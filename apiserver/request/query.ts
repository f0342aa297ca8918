import { show } from '../../apis/meta/field-errors.js';
import { badRequest } from '../../apis/meta/status.js';

/** As in Kubernetes, everything but `0` and `false` is true, even an empty value. */
export function booleanParameter(query: URLSearchParams, name: string): boolean | undefined {
  const text = query.get(name);
  return text === null ? undefined : text !== '0' && text.toLowerCase() !== 'false';
}

export function integerParameter(query: URLSearchParams, name: string): number | undefined {
  const text = query.get(name);
  if (text === null) return undefined;
  if (/^[+-]?\d{1,19}$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text)) return Number(text);
  throw badRequest(`invalid ${name} ${show(text)}: must be a 64-bit integer`);
}

/** Without leading zeros, so that versions can be compared as text. */
export function resourceVersionParameter(query: URLSearchParams): string | undefined {
  const text = query.get('resourceVersion');
  if (!text) return undefined;
  if (/^\d{1,20}$/.test(text) && BigInt.asUintN(64, BigInt(text)) === BigInt(text)) return String(BigInt(text));
  throw badRequest(`invalid resource version ${show(text)}: must be an unsigned 64-bit integer`);
}
