import type { HelmRelease } from '../../apis/helm/types.js';
import { shorten } from '../../apis/meta/shorten.js';
import { CALLER_PREFIX } from '../../registry/backing/prefixed-keys.js';

/** Set on an application or on its HelmRelease: `fail` or `stall`, or such as `fail@2` for that generation alone. */
export const SIMULATE_ANNOTATION = 'dev.cozystack.io/simulate';

/** How a simulated install or upgrade ends. No two outcomes have the same message. */
export interface Outcome {
  result: 'ready' | 'fail' | 'stall';
  message: string;
}

const READY: Outcome = { result: 'ready', message: 'Flux is simulated, so nothing was installed' };
const MAX_QUOTED_BYTES = 100;

/** What the annotation asks for at the release's present generation. The release's own wins over the application's. */
export function wantedOutcome({ metadata: { annotations = {}, generation } }: HelmRelease): Outcome {
  const value = annotations[SIMULATE_ANNOTATION] || annotations[CALLER_PREFIX + SIMULATE_ANNOTATION];
  if (!value) return READY;
  const quoted = JSON.stringify(shorten(value, MAX_QUOTED_BYTES));
  const message = `Simulated failure: the annotation ${SIMULATE_ANNOTATION} is ${quoted}`;
  const [, result, onlyGeneration] = /^(fail|stall)(?:@([1-9]\d*))?$/.exec(value) ?? [];
  // If a misspelt value were ignored, a test of a failure would see a success.
  if (result !== 'fail' && result !== 'stall') {
    return { result: 'stall', message: `${message}, but must be fail, stall, fail@GENERATION or stall@GENERATION` };
  }
  return onlyGeneration && Number(onlyGeneration) !== generation ? READY : { result, message };
}
