import { isUtf8 } from 'node:buffer';
import { TextDecoder } from 'node:util';
import { show } from '../meta/field-errors.js';
import type { DecodedBody } from '../meta/options.js';
import { badRequest, unsupportedMediaType } from '../meta/status.js';
import { decodeJson, JsonSyntaxError } from './json-codec.js';
import { decodeYaml } from './yaml-codec.js';

const UTF_8 = new TextDecoder('utf-8', { fatal: true });
const BYTE_ORDER_MARKS = new Map([
  ['efbbbf', 'utf-8'],
  ['fffe', 'utf-16le'],
  ['feff', 'utf-16be'],
]);

/** A request body as it was received. */
export interface EncodedBody {
  bytes: Uint8Array;
  format: 'json' | 'yaml';
  charset?: string;
}

/** Decodes a request body. Throws a 400, or a 415 for a charset that is both needed and unknown. */
export function decodeBody(bytes: Buffer, format: 'json' | 'yaml', charset?: string): DecodedBody {
  const text = decodeText(bytes, charset);
  if (format === 'json') return decodeJson(text);
  // Clients send JSON for server-side apply, under a YAML media type.
  if (looksLikeJson(text)) {
    try {
      return decodeJson(text);
    } catch (error) {
      if (!(error instanceof JsonSyntaxError)) throw error;
    }
  }
  return decodeYaml(text);
}

export function looksLikeJson(text: string): boolean {
  return /^\s*\{\s*"/.test(text);
}

/**
 * A byte order mark overrides the `charset` parameter. Valid UTF-8 is read as UTF-8 whatever the parameter says, as in
 * Kubernetes, since some clients declare everything ISO-8859-1. It counts only for bytes that Kubernetes would garble.
 */
export function decodeText(bytes: Buffer, charset?: string): string {
  const marked = BYTE_ORDER_MARKS.get(bytes.toString('hex', 0, 3)) ?? BYTE_ORDER_MARKS.get(bytes.toString('hex', 0, 2));
  const encoding = marked ?? charset;
  const decoder = encoding && (!isUtf8(bytes) || bytes.includes(0)) ? decoderFor(encoding) : UTF_8;
  try {
    return decoder.decode(bytes);
  } catch {
    throw badRequest(`the body is not valid ${decoder.encoding.toUpperCase()}`);
  }
}

function decoderFor(charset: string): TextDecoder {
  try {
    return new TextDecoder(charset, { fatal: true });
  } catch {
    throw unsupportedMediaType(`the charset ${show(charset)} is not supported; send UTF-8`);
  }
}
