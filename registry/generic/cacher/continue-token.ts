import { badRequest } from '../../../apis/meta/status.js';
import type { SortKey } from './sorted-index.js';

export interface ContinueToken {
  /** The version of the first page. Zero continues in the latest state, as the token in a 410 does. */
  version: number;
  /** The last object of the previous page. */
  after: SortKey;
}

/** Replicas of different releases read each other's tokens during a rollout, so a new format needs a new tag. */
const FORMAT = 'cozy/v1';
const MAX_LENGTH = 2048;

export function encodeToken({ version, after }: ContinueToken): string {
  const fields = [FORMAT, version, after.namespace, after.name, after.entry.name];
  return Buffer.from(JSON.stringify(fields)).toString('base64url');
}

/** A token holds only a version and a sort key, so a forged one shows nothing that its bearer could not list. */
export function decodeToken(text: string): ContinueToken {
  const [, version, namespace, name, backingName] = fieldsOf(text);
  if (
    typeof version === 'number' &&
    typeof namespace === 'string' &&
    typeof name === 'string' &&
    typeof backingName === 'string'
  ) {
    const token = { version, after: { namespace, name, entry: { name: backingName } } };
    if (Number.isSafeInteger(version) && version >= 0 && encodeToken(token) === text) return token;
  }
  throw badRequest('invalid continue token: it is not one that this server gave out');
}

function fieldsOf(text: string): unknown[] {
  if (text.length > MAX_LENGTH) return [];
  try {
    const fields: unknown = JSON.parse(Buffer.from(text, 'base64url').toString());
    return Array.isArray(fields) ? fields : [];
  } catch {
    return [];
  }
}
