import { jsonEqual } from '../../../apis/meta/json.js';
import { withAnnotations, type KubeObject } from '../../../apis/meta/types.js';
import type { Forms } from './forms.js';
import type { Served } from './strategy.js';

const NOTE = 'this apply pins or unpins a default, which changes the stored spec';

/**
 * The answer to the dry run of an apply. Flux skips an apply whose dry run reads like the live object, and an apply that
 * only pins a default reads just so. Flux does compare annotations, so such an answer gets one, which is never stored.
 */
export function dryRunAnswer<B extends KubeObject>(result: Forms<B>, current: Forms<B>, annotation: string): Served {
  const { served, stored } = result;
  const hidden =
    !jsonEqual(stored['spec'] ?? {}, current.stored['spec'] ?? {}) && jsonEqual(served['spec'], current.served['spec']);
  return hidden ? withAnnotations(served, { ...served.metadata.annotations, [annotation]: NOTE }) : served;
}
