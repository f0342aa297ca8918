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
  const token = text.length <= MAX_LENGTH && parseToken(text);
  // A wrong tag, or a field that is missing, extra or of another type, makes the token encode differently.
  if (token && Number.isSafeInteger(token.version) && token.version >= 0 && encodeToken(token) === text) return token;
  throw badRequest('invalid continue token: it is not one that this server gave out');
}

function parseToken(text: string): ContinueToken | undefined {
  try {
    const [, version, ...names] = JSON.parse(Buffer.from(text, 'base64url').toString()) as unknown[];
    const [namespace = '', name = '', backingName = ''] = names.map(String);
    return { version: Number(version), after: { namespace, name, entry: { name: backingName } } };
  } catch {
    return undefined;
  }
}
