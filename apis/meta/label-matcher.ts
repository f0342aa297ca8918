import { getOwn } from './json.js';
import type { LabelRequirement } from './options.js';
import type { StringMap } from './types.js';
import { ValueTest } from './value-test.js';

/** Up to this many keys, looking each one up is quicker than listing an object's labels. */
const FEW_KEYS = 8;

/** A label selector with one test for each key. A match costs no more than the object has labels. */
export class LabelMatcher {
  readonly #tests = new Map<string, LabelTest>();
  readonly #requiredKeys = new Set<string>();

  constructor(requirements: readonly LabelRequirement[]) {
    for (const requirement of requirements) {
      const { key, operator } = requirement;
      const test = this.#tests.get(key) ?? new LabelTest();
      test.add(requirement);
      this.#tests.set(key, test);
      if (operator !== 'NotIn' && operator !== 'DoesNotExist') this.#requiredKeys.add(key);
    }
  }

  matches(labels: StringMap): boolean {
    for (const key of this.#requiredKeys) if (getOwn(labels, key) === undefined) return false;
    for (const key of this.#tests.size <= FEW_KEYS ? this.#tests.keys() : Object.keys(labels)) {
      const label = getOwn(labels, key);
      if (label !== undefined && this.#tests.get(key)?.passes(label) === false) return false;
    }
    return true;
  }
}

/** What a label must be if the object has it. */
class LabelTest extends ValueTest {
  #above?: bigint;
  #below?: bigint;

  add({ operator, values }: LabelRequirement): void {
    if (operator === 'In') this.allowOnly(values);
    if (operator === 'NotIn') this.exclude(values);
    if (operator === 'DoesNotExist') this.allowOnly([]);
    if (operator !== 'Gt' && operator !== 'Lt') return;
    const bound = int64Of(values[0]);
    if (bound === undefined) this.allowOnly([]);
    else if (operator === 'Gt' && bound >= (this.#above ?? bound)) this.#above = bound;
    else if (operator === 'Lt' && bound <= (this.#below ?? bound)) this.#below = bound;
  }

  override passes(label: string): boolean {
    if (!super.passes(label)) return false;
    const [above, below] = [this.#above, this.#below];
    if (above === undefined && below === undefined) return true;
    const value = int64Of(label);
    return value !== undefined && (above === undefined || value > above) && (below === undefined || value < below);
  }
}

export function int64Of(text = ''): bigint | undefined {
  if (!/^[+-]?\d+$/.test(text)) return undefined;
  const value = BigInt(text);
  return BigInt.asIntN(64, value) === value ? value : undefined;
}
