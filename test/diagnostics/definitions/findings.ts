import { expect } from 'chai';
import { placeText } from '../../../apis/meta/place.js';
import type { DefinitionFinding } from '../../../diagnostics/definitions/check.js';

export const [string, integer, boolean] = [{ type: 'string' }, { type: 'integer' }, { type: 'boolean' }];
export const object = (properties: object) => ({ type: 'object', properties });
export const list = (items: object) => ({ type: 'array', items });
export const map = (additionalProperties: object) => ({ type: 'object', additionalProperties });

/** A finding's severity and place, such as `error [0].kind`, and what its message must match. */
export type Expected = [string, RegExp];

export function expectFindings(findings: DefinitionFinding[], expected: Expected[]) {
  const places = findings.map(
    ({ severity, path, within }) => `${severity} ${placeText(within?.length ? within : path)}`,
  );
  expect(places, findings.map(({ message }) => message).join('\n')).to.eql(expected.map(([place]) => place));
  for (const [index, [, pattern]] of expected.entries()) expect(findings[index].message).to.match(pattern);
}
