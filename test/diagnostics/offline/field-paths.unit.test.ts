import { expect } from 'chai';
import { pathInMessage } from '../../../diagnostics/offline/field-paths.js';

const MANIFEST = {
  kind: 'Postgres',
  metadata: { labels: { 'a.b/c': 1, 'bad key': 'x', tier: 'bad value' } },
  spec: { _x: 1, size: null, users: { a: { b: 1 }, 'a.b': { roles: ['r', 's'] }, 'x"]y': { password: '' } } },
};

describe('the field that a message speaks of', () => {
  const cases: [string, (string | number)[]][] = [
    ['spec.users.a.b.roles[1]: Invalid value: "s"', ['spec', 'users', 'a.b', 'roles', 1]],
    ['spec.users.a.b.roles[7]: Required value', ['spec', 'users', 'a.b', 'roles']],
    ['spec.users["x\\"]y"].password is ignored', ['spec', 'users', 'x"]y', 'password']],
    ['unknown field "spec.size" is kept', ['spec', 'size']],
    ['spec: size left empty; treated as unset', ['spec', 'size']],
    ['spec.sizes: Required value', ['spec']],
    ['spec.constructor: Required value', ['spec']],
    ['the spec key "_x" is not allowed', ['spec', '_x']],
    ['cannot unmarshal number into metadata.labels[a.b/c], which must be a string', ['metadata', 'labels', 'a.b/c']],
    ['metadata.labels: Invalid value: "bad key"', ['metadata', 'labels', 'bad key']],
    ['metadata.labels: Invalid value: "bad value"', ['metadata', 'labels', 'tier']],
    ["policy 'spec-limits' denied request: failed expression: object.spec.size < 5", ['spec', 'size']],
    ["policy 'spec-limits' denied request: not on Fridays", []],
  ];
  for (const [message, path] of cases) it(message, () => expect(pathInMessage(MANIFEST, message)).to.deep.equal(path));
});
