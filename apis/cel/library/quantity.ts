import { Quantity } from '../../meta/quantity.js';
import type { Meter } from '../runtime/cost.js';
import { CelError } from '../runtime/errors.js';
import { func, method, orderings, parsers, type Overload } from '../runtime/overloads.js';
import { CelObject } from '../runtime/values.js';

class CelQuantity extends CelObject {
  readonly type = 'kubernetes.Quantity';
  readonly amount: Quantity;

  constructor(amount: Quantity) {
    super();
    this.amount = amount;
  }

  override equals(other: this): boolean {
    return this.amount.compare(other.amount) === 0;
  }
}

function parse(text: string, meter: Meter): CelQuantity {
  // A short text with a large exponent, such as `1e900`, takes long to expand, so it costs more.
  meter.charge(/e[+-]?\d\d/i.test(text) ? 100 : 5);
  try {
    return new CelQuantity(Quantity.parse(text));
  } catch (error) {
    throw new CelError((error as Error).message);
  }
}

function arithmetic(name: string, operate: (a: Quantity, b: Quantity) => Quantity): Overload[] {
  return [
    method(name, [CelQuantity, CelQuantity], (a, b) => new CelQuantity(operate(a.amount, b.amount))),
    method(name, [CelQuantity, 'int'], (a, b, meter) => {
      return new CelQuantity(operate(a.amount, parse(String(b), meter).amount));
    }),
  ];
}

export const QUANTITY: Overload[] = [
  ...parsers('quantity', 'isQuantity', parse),
  ...orderings(CelQuantity, (a, b) => a.amount.compare(b.amount)),
  ...arithmetic('add', (a, b) => a.add(b)),
  ...arithmetic('sub', (a, b) => a.subtract(b)),
  // Kubernetes documents `q.sign()` but implements `sign(q)`, so both work here.
  ...[func, method].map((declare) => declare('sign', [CelQuantity], ({ amount }) => BigInt(amount.sign()))),
  method('isInteger', [CelQuantity], ({ amount }) => amount.isInteger()),
  method('asInteger', [CelQuantity], ({ amount }) => {
    if (!amount.isInteger()) throw new CelError('cannot convert value to integer');
    return amount.toBigInt();
  }),
  method('asApproximateFloat', [CelQuantity], ({ amount }, meter) => {
    meter.charge(5);
    return amount.toNumber();
  }),
];
