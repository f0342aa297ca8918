import { spellingDistance } from '../../../../openapi/validation/spelling.js';
import type { DefaultsOptions } from '../../../../registry/apps/platform-defaults/kind-defaults.js';
import {
  APPLICATION_DEFAULTS_KEY,
  showKey,
  type PlatformValues,
} from '../../../../registry/apps/platform-defaults/values.js';
import { VALUES_SUBJECT } from '../../../cluster-reads.js';
import type { Problem } from '../finding.js';

/** Others may keep keys of their own in the Secret, so only a near miss counts as a slip. */
const MAX_SLIPS = 4;

/** Warns of application defaults that the server does not read: the flag is off, or their key is misspelt. */
export function* secretKeyMistakes(
  { data = {} }: PlatformValues,
  { applicationDefaults }: DefaultsOptions,
): Generator<Problem> {
  if (!applicationDefaults && Object.hasOwn(data, APPLICATION_DEFAULTS_KEY)) {
    yield {
      status: 'warning',
      cause: 'absent',
      subject: 'flag --application-defaults',
      message: `is off, so the key ${APPLICATION_DEFAULTS_KEY} of the ${VALUES_SUBJECT} sets nothing`,
      cure: 'give the server that flag, or COZY_APISERVER_APPLICATION_DEFAULTS=true; if it has it, give it to doctor too',
    };
  }
  for (const key of Object.keys(data).filter(isMisspelt)) {
    yield {
      status: 'warning',
      cause: 'invalid',
      subject: `key ${showKey(key)} of the ${VALUES_SUBJECT}`,
      message: `is not read; did you mean "${APPLICATION_DEFAULTS_KEY}"?`,
      cure: 'rename or remove it',
    };
  }
}

function isMisspelt(key: string): boolean {
  if (key === APPLICATION_DEFAULTS_KEY) return false;
  return /default/i.test(key) || spellingDistance(key, APPLICATION_DEFAULTS_KEY) <= MAX_SLIPS;
}
