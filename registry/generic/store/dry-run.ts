import { jsonEqual } from '../../../apis/meta/json.js';
import type { KubeObject } from '../../../apis/meta/types.js';
import { RECORD_PREFIX, withAnnotations } from '../../backing/records.js';
import type { Version } from './forms.js';

const NOTE = { [`${RECORD_PREFIX}dry-run`]: 'this apply pins or unpins a default, which changes the stored spec' };

/**
 * The answer to the dry run of an apply. Flux skips an apply whose dry run reads like the live object, as one that only
 * pins a default does. It does compare annotations, so the answer then gets one, which is never stored.
 */
export function withHiddenChangeNoted<B extends KubeObject>(result: Version<B>, live: Version<B>): KubeObject {
  const { served, stored } = result;
  const hidden =
    !jsonEqual(stored['spec'] ?? {}, live.stored['spec'] ?? {}) && jsonEqual(served['spec'], live.served['spec']);
  return hidden ? withAnnotations(served, { ...served.metadata.annotations, ...NOTE }) : served;
}
