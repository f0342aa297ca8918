import { Quantity } from '../../meta/quantity.js';
import type { Meter } from '../runtime/cost.js';
import { CelError } from '../runtime/errors.js';
import { func, method, orderings, parsers, type Overload } from '../runtime/overloads.js';
import { CelWrapper } from '../runtime/values.js';

class CelQuantity extends CelWrapper<Quantity> {
  readonly type = 'kubernetes.Quantity';

  override equals(other: this): boolean {
    return this.value.compare(other.value) === 0;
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
    method(name, [CelQuantity, CelQuantity], (a, b) => new CelQuantity(operate(a.value, b.value))),
    method(name, [CelQuantity, 'int'], (a, b, meter) => new CelQuantity(operate(a.value, parse(`${b}`, meter).value))),
  ];
}

export const QUANTITY: Overload[] = [
  ...parsers('quantity', 'isQuantity', parse),
  ...orderings(CelQuantity, (a, b) => a.value.compare(b.value)),
  ...arithmetic('add', (a, b) => a.add(b)),
  ...arithmetic('sub', (a, b) => a.subtract(b)),
  // Kubernetes documents `q.sign()` but implements `sign(q)`, so both work here.
  ...[func, method].map((declare) => declare('sign', [CelQuantity], ({ value }) => BigInt(value.sign()))),
  method('isInteger', [CelQuantity], ({ value }) => value.isInteger()),
  method('asInteger', [CelQuantity], ({ value }) => {
    if (!value.isInteger()) throw new CelError('cannot convert value to integer');
    return value.toBigInt();
  }),
  method('asApproximateFloat', [CelQuantity], ({ value }, meter) => {
    meter.charge(5);
    return value.toNumber();
  }),
];
