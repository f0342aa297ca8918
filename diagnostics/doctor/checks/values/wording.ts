/** How findings about the platform's Secret are put. They name keys, through `showKey`, and never a value. */
import { suggestion } from '../../../../openapi/validation/spelling.js';
import type { Definition } from '../../../../registry/apps/definitions/definition.js';
import { showKey } from '../../../../registry/apps/platform-defaults/values.js';
import { formatNames } from '../../../../registry/protection/format-names.js';
import { VALUES_SUBJECT } from '../../../cluster-reads.js';
import type { Problem } from '../finding.js';

export const EVERY_KIND = 'every kind';

/** Such a key may be a part of a value, so it is not named. */
export const STRAY_KEY = 'has an unknown key with no value, which a stray comma or a missing space can cause';

export function kindsOf(definitions: readonly Definition[]): string {
  return formatNames(definitions.map(({ kind }) => kind));
}

/** The end of a message. It is empty if no kind is affected. */
export function createsGet(kinds: string, code: number): string {
  return kinds && `, so creates of ${kinds} get ${code}`;
}

/** A warning about the dotted path in one key of the Secret. Its subject tells it from the others in the metric. */
export function mistakeAt(secretKey: string, path: string, message: string): Problem {
  const subject = `${showKey(path)} in ${secretKey}`;
  return { status: 'warning', cause: 'invalid', subject, message, cure: `correct it in the ${VALUES_SUBJECT}` };
}

/** The end of a message, which suggests the name that the key is like. It is empty if there is none. */
export function suggest(key: string, names: readonly string[]): string {
  return suggestion(key, names, showKey);
}
