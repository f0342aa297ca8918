import type { CelValue } from './values.js';

/** An operator is a call of the function that its symbol names. */
export type CallExpression = { kind: 'call'; offset: number; name: string; target?: Expression; args: Expression[] };

/** `optional` marks `[?item]` and `{?key: value}`, which are left out when they hold nothing. */
export type ListItem = { value: Expression; optional: boolean };
export type MapEntry = ListItem & { key: Expression };
export type StructField = ListItem & { name: string };

/** Such as `Object.spec{replicas: 3}`. */
export type StructExpression = { kind: 'struct'; offset: number; type: string; fields: StructField[] };

export type Expression =
  | StructExpression
  | CallExpression
  | { kind: 'literal'; value: CelValue }
  | { kind: 'name'; offset: number; name: string }
  | { kind: 'select'; target: Expression; field: string; optional: boolean }
  | { kind: 'index'; target: Expression; key: Expression; optional: boolean }
  | { kind: 'list'; items: ListItem[] }
  | { kind: 'map'; entries: MapEntry[] }
  | { kind: '&&' | '||'; operands: Expression[] }
  | { kind: 'conditional'; condition: Expression; whenTrue: Expression; whenFalse: Expression };

/** `a.b.c` as one name, if the expression is nothing more. */
export function dottedName(expression: Expression): string | undefined {
  if (expression.kind === 'name') return expression.name;
  if (expression.kind !== 'select' || expression.optional) return undefined;
  const parent = dottedName(expression.target);
  return parent && `${parent}.${expression.field}`;
}

/** The expressions that this one is directly made of. */
export function partsOf(expression: Expression): Expression[] {
  switch (expression.kind) {
    case 'literal':
    case 'name':
      return [];
    case 'select':
      return [expression.target];
    case 'index':
      return [expression.target, expression.key];
    case 'list':
      return expression.items.map(({ value }) => value);
    case 'map':
      return expression.entries.flatMap(({ key, value }) => [key, value]);
    case 'struct':
      return expression.fields.map(({ value }) => value);
    case '&&':
    case '||':
      return expression.operands;
    case 'conditional':
      return [expression.condition, expression.whenTrue, expression.whenFalse];
    case 'call':
      return expression.target ? [expression.target, ...expression.args] : expression.args;
  }
}
