import { expect } from 'chai';
import { policyView } from '../../../openapi/defaulting/policy-view.js';

const text = { type: 'string' };
const user = {
  type: 'object',
  required: ['name', 'limits'],
  properties: {
    name: text,
    note: text,
    admin: { type: 'boolean', default: false },
    limits: { type: 'object', required: ['count'], properties: { count: { type: 'integer' } } },
  },
};
const emptyUser = { name: '', admin: false, limits: { count: 0 } };

describe('policyView', () => {
  for (const [what, schema, value, expected] of [
    ['leaves out a null field', user, { note: null }, {}],
    ['empties a null entry', { additionalProperties: user }, { ann: null }, { ann: emptyUser }],
    ['empties a null item', { items: user }, [null], [emptyUser]],
    ['empties a null scalar entry', { additionalProperties: text }, { a: null }, { a: '' }],
    ['empties a null entry that has no type', { additionalProperties: {} }, { a: null }, { a: {} }],
    ['gives a format its zero', { items: { ...text, format: 'duration' } }, [null], ['0s']],
    ['keeps a nullable null', { items: { ...text, nullable: true } }, [null], [null]],
    ['keeps a null that hides a default', user, { admin: null }, { admin: null }],
    ['leaves out an entry that Helm deletes', { additionalProperties: text, default: { a: 'x' } }, { a: null }, {}],
    ['keeps the null of an unknown key', user, { other: null }, { other: null }],
  ] as any) {
    it(what, () => expect(policyView(schema, value)).to.eql(expected));
  }
});
