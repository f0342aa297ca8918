import { expect } from 'chai';
import { StatusError } from '../../../apis/meta/status.js';
import { decodeTyped } from '../../../openapi/validation/decode-typed.js';

const port = { type: 'object', properties: { port: { type: 'integer', format: 'int32' } } };
const schema = {
  type: 'object',
  properties: {
    ports: { type: 'array', items: port },
    data: { type: 'object', additionalProperties: { type: 'string', format: 'byte' } },
    spec: { ...port, 'x-kubernetes-preserve-unknown-fields': true },
  },
};

describe('decodeTyped', () => {
  it('drops and reports unknown fields, and drops nulls', () => {
    const sent = { ports: [null, { port: 1, name: 'a' }], data: { a: 'aGk=\n', b: null }, spec: null, toString: null };
    expect(decodeTyped(schema, sent)).to.eql({
      value: { ports: [{ port: 1 }], data: { a: 'aGk=\n' } },
      unknown: ['ports[1].name', 'toString'],
    });
  });

  it('leaves a free-form node untouched', () => {
    const spec = { port: 'x', other: null };
    expect(decodeTyped(schema, { spec }).value.spec).to.equal(spec);
  });

  for (const [sent, message] of [
    [{ ports: {} }, 'ports must be of type array, not object'],
    [{ ports: [{ port: 1.5 }] }, 'ports[0].port must be of type integer, not number'],
    [{ ports: [{ port: 2 ** 31 }] }, 'ports[0].port must be an integer that fits in 32 bits'],
    [{ data: { a: 'hunter2' } }, 'data.a must be base64: illegal base64 data'],
  ] as any) {
    it(`answers 400: ${message}`, () => {
      expect(() => decodeTyped(schema, sent))
        .to.throw(StatusError)
        .that.includes({ code: 400, message });
    });
  }
});
