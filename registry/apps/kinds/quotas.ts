import { entriesOf, isNumber, isObject, stringify, type Json } from '../../../apis/meta/json.js';
import { Quantity } from '../../../apis/meta/quantity.js';
import { messageOf } from '../../../apis/meta/status.js';

/** Amounts by resource, such as a Tenant's `resourceQuotas`. */
export type Quotas = Map<string, Quantity>;

export function parseQuotas(value: Json | undefined): Quotas | Error {
  const quotas: Quotas = new Map();
  if (value === undefined || value === null) return quotas;
  if (!isObject(value)) return new Error('must map resources to quantities');
  for (const [key, amount] of entriesOf(value)) {
    try {
      const text = typeof amount === 'string' ? amount.trim() : isNumber(amount) ? stringify(amount) : '';
      quotas.set(key, amount === null ? Quantity.ZERO : Quantity.parse(text));
    } catch (error) {
      return new Error(`${JSON.stringify(key)}: ${messageOf(error)}`);
    }
  }
  return quotas;
}

export function amountOf(quotas: Quotas, key: string): Quantity {
  return quotas.get(key) ?? Quantity.ZERO;
}

/** The amounts of those resources that `wanted` has too. */
export function restrictedTo(wanted: Quotas, quotas: Quotas): Quotas {
  return new Map([...quotas].filter(([key]) => wanted.has(key)));
}

/** For each resource, the largest amount, if that is positive. */
export function largestOf(all: Iterable<Quotas>): Quotas {
  return combine(all, (a, b) => (a.compare(b) < 0 ? b : a));
}

/** For each resource, the sum of the positive amounts. */
export function sumOf(all: Iterable<Quotas>): Quotas {
  return combine(all, (a, b) => a.add(b));
}

function combine(all: Iterable<Quotas>, merge: (a: Quantity, b: Quantity) => Quantity): Quotas {
  const result: Quotas = new Map();
  for (const quotas of all) {
    for (const [key, amount] of quotas) if (amount.sign() > 0) result.set(key, merge(amountOf(result, key), amount));
  }
  return result;
}
