import { expect } from 'chai';
import fc from 'fast-check';
import { numberFrom, stringify } from '../../../../apis/meta/json.js';
import { sameOwners } from '../../../../registry/generic/fieldmanager/managed-fields.js';
import { API_VERSION, entry, gadget, managerFor, ownedPaths } from './gadgets.js';
import { SPEC_SCHEMA } from './sequences.js';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
const LONG_AGO = '2020-01-01T00:00:00Z';
const fields = managerFor();

const apply = (live: any, manager: string, spec: unknown, { force = false, metadata = {} } = {}): any =>
  fields.apply({ live, config: gadget(spec, metadata), manager, force });
const update = (live: any, manager: string, spec: unknown, metadata = {}): any =>
  fields.update({ live, next: gadget(spec, metadata), manager });

function refusal(write: () => unknown) {
  try {
    write();
  } catch (error: any) {
    return error.toStatus();
  }
  return expect.fail('the write went through');
}

function aged(object: any) {
  const managedFields = object.metadata.managedFields.map((each: any) => ({ ...each, time: LONG_AGO }));
  return { ...object, metadata: { ...object.metadata, managedFields } };
}

describe('FieldManager', () => {
  describe('apply', () => {
    it('owns neither identity nor status, and passes on preconditions', () => {
      const live = { ...apply(undefined, 'one', { size: 'a' }), status: { ready: true } };
      const config = { ...gadget({ size: 'a' }, { uid: 'u', resourceVersion: '7' }), status: { ready: false } };
      const applied = fields.apply({ live, config, manager: 'one', force: false });
      expect(ownedPaths(applied)).to.deep.equal({ one: ['spec.size'] });
      expect(applied.metadata).to.include({ uid: 'u', resourceVersion: '7' });
      expect(applied.status).to.deep.equal({ ready: true });
    });

    it('moves its time only when the object changes', () => {
      const live = aged(apply(undefined, 'one', { size: 'a' }));
      expect(apply(live, 'one', { size: 'a' })).to.deep.equal(live);
      expect(apply(live, 'one', { size: 'b' }).metadata.managedFields[0].time).to.not.equal(LONG_AGO);
    });

    it('keys owner references by uid, and keeps each one whole', () => {
      const owner = (uid: string, more = {}) => ({ apiVersion: 'v1', kind: 'ConfigMap', name: 'o', uid, ...more });
      const first = apply(undefined, 'one', undefined, { metadata: { ownerReferences: [owner('1')] } });
      const both = apply(first, 'two', undefined, { metadata: { ownerReferences: [owner('2')] } });
      expect(both.metadata.ownerReferences).to.deep.equal([owner('1'), owner('2')]);
      const metadata = { ownerReferences: [owner('1', { controller: true })] };
      expect(refusal(() => apply(both, 'two', undefined, { metadata })).message).to.equal(
        'Apply failed with 1 conflict: conflict with "one": .metadata.ownerReferences[uid="1"]',
      );
    });

    it('lists conflicts by manager, with one cause for each field', () => {
      const ports = (target: string) => [10, 9].map((port) => ({ port, target }));
      const live = update(apply(undefined, 'b', { ports: ports('a') }), 'a', { ports: ports('a'), size: 'a' });
      const status = refusal(() => apply(live, 'c', { ports: ports('b'), size: 'b' }));
      expect(status).to.include({ code: 409, reason: 'Conflict' });
      expect(status.message.split('\n')).to.deep.equal([
        `Apply failed with 3 conflicts: conflicts with "a" using ${API_VERSION}:`,
        '- .spec.size',
        'conflicts with "b":',
        '- .spec.ports[port=9,protocol="a"].target',
        '- .spec.ports[port=10,protocol="a"].target',
      ]);
      expect(status.details.causes.map((cause: any) => cause.reason)).to.deep.equal(
        Array(3).fill('FieldManagerConflict'),
      );
    });

    it('credits an object without owners to cozystack-api, except what is to stay unowned', () => {
      const request = { live: gadget({ size: 'a', replicas: 1 }), manager: 'one', force: false };
      const config = gadget({ size: 'b' });
      expect(refusal(() => fields.apply({ ...request, config })).message).to.include('"cozystack-api"');
      expect(ownedPaths(fields.apply({ ...request, config, defaulted: [['spec', 'size']] }))).to.deep.equal({
        one: ['spec.size'],
        'cozystack-api': ['spec', 'spec.replicas'],
      });
    });

    it('leaves a container empty when its last part goes but somebody still owns it', () => {
      const live = apply(undefined, 'one', { env: { x: 'a' } });
      expect(apply(live, 'one', { env: {} }).spec).to.deep.equal({ env: {} });
    });

    it('gives the owner of a part the whole, once the schema makes it atomic', () => {
      const env = { ...SPEC_SCHEMA.properties.env, 'x-kubernetes-map-type': 'atomic' };
      const later = managerFor({ type: 'object', properties: { env } });
      const request = { live: apply(undefined, 'one', { env: { x: 'a' } }), manager: 'two', force: false };
      const status = refusal(() => later.apply({ ...request, config: gadget({ env: { y: 'b' } }) }));
      expect(status.details.causes[0].field).to.equal('.spec.env');
    });

    it('replaces stored duplicates with the applied item', () => {
      const live = update(undefined, 'one', { disks: [{ name: 'x', size: 'a' }, { name: 'y' }, { name: 'x' }] });
      expect(ownedPaths(live).one)
        .to.include('spec.disks.k:{"name":"x"}')
        .and.not.include('spec.disks.k:{"name":"x"}.size');
      const { spec } = apply(live, 'two', { disks: [{ name: 'x' }] }, { force: true });
      expect(spec.disks).to.deep.equal([{ name: 'x' }, { name: 'y' }]);
    });

    it('tells 64-bit keys apart, and ignores how a number is spelled', () => {
      const ports = ['9007199254740992', '9007199254740993'].map((text) => ({ port: numberFrom(text) }));
      const live = apply(undefined, 'one', { ports, replicas: 1 });
      const { spec } = apply(live, 'two', { ports: [ports[1]], replicas: numberFrom('1.0') });
      expect(stringify(spec.ports)).to.equal(stringify(ports));
    });

    it('treats keys named like built-ins as data', () => {
      const config = JSON.parse('{"__proto__": {"a": 1}, "constructor": 2}');
      const live = apply(apply(undefined, 'one', { config: { b: 1 } }), 'two', { config });
      expect(JSON.stringify(live.spec.config)).to.equal('{"b":1,"__proto__":{"a":1},"constructor":2}');
      expect(JSON.stringify(apply(live, 'two', {}).spec.config)).to.equal('{"b":1}');
    });

    for (const [what, config, message] of [
      ['managedFields', gadget({}, { managedFields: [] }), 'metadata.managedFields must be nil'],
      ['another kind', { ...gadget({}), kind: 'Other' }, `invalid object type: ${API_VERSION}, Kind=Other`],
      ['a repeated item', gadget({ tags: ['x', 'x'] }), '.spec.tags: duplicate entries for key [="x"]'],
      ['an item with no key', gadget({ disks: [{}] }), '.spec.disks: element 0 omits all key fields (name)'],
    ]) {
      it(`refuses a manifest with ${what}`, () => {
        expect(refusal(() => fields.apply({ config, manager: 'one', force: true }))).to.include({ code: 400, message });
      });
    }

    it('takes values of any type, stored or applied, and leaves them to validation', () => {
      const keys = fc.constantFrom(
        ...Object.keys(SPEC_SCHEMA.properties).filter((key) => !/disks|ports|tags/.test(key)),
      );
      const wrong = fc.oneof(fc.string(), fc.integer(), fc.array(fc.array(fc.integer()), { minLength: 1 }));
      const anything = fc.dictionary(fc.constantFrom(...Object.keys(SPEC_SCHEMA.properties)), fc.jsonValue());
      const property = fc.property(anything, fc.oneof(keys, fc.constant('disks')), wrong, (stored, key, value) => {
        const applied = apply(update(undefined, 'one', stored), 'two', { [key]: value }, { force: true });
        expect(applied.spec).to.deep.equal({ ...stored, [key]: value });
        expect(ownedPaths(applied).two).to.deep.equal([`spec.${key}`]);
      });
      fc.assert(property, { seed: 4, numRuns: 300 });
    });
  });

  describe("kubectl's copy of the last manifest", () => {
    const annotations = { [LAST_APPLIED]: JSON.stringify(gadget({ size: 'a', replicas: 1 })) };
    const live = update(undefined, 'kubectl-client-side-apply', { size: 'a', replicas: 5 }, { annotations });

    it('forgives conflicts on the fields that still match it, and is brought up to date', () => {
      expect(apply(live, 'kubectl', { size: '<b>' }).metadata.annotations[LAST_APPLIED]).to.equal(
        `{"apiVersion":"${API_VERSION}","kind":"Gadget","metadata":{"name":"a"},"spec":{"size":"\\u003cb\\u003e"}}\n`,
      );
      const status = refusal(() => apply(live, 'kubectl', { size: 'b', replicas: 2 }));
      expect(status.details.causes.map((cause: any) => cause.field)).to.deep.equal(['.spec.replicas']);
    });

    it('does nothing for another manager', () => {
      expect(refusal(() => apply(live, 'flux', { size: 'b' })).code).to.equal(409);
      expect(apply(live, 'flux', { size: 'a' }).metadata.annotations).to.deep.equal(annotations);
    });

    it('goes when it would not fit', () => {
      expect(apply(live, 'kubectl', { size: 'b'.repeat(300_000) }).metadata.annotations).to.deep.equal({});
    });
  });

  describe('update', () => {
    const live = aged(apply(undefined, 'one', { size: 'a' }));
    const replacement = entry('other', { 'f:spec': { 'f:size': {} } });
    const theirs = { two: ['spec.replicas'] };

    for (const [what, managedFields, expected] of [
      ['keeps the owners if it sends none', undefined, { one: ['spec.size'], ...theirs }],
      ['keeps them if it garbles one', [{ ...replacement, operation: 'Take' }], { one: ['spec.size'], ...theirs }],
      ['replaces them with valid ones', [replacement], { other: ['spec.size'], ...theirs }],
      ['clears them with an empty list', [], {}],
      ['clears them with one empty entry', [{}], {}],
    ] as const) {
      it(what, () => {
        expect(ownedPaths(update(live, 'two', { size: 'a', replicas: 1 }, { managedFields }))).to.deep.equal(expected);
      });
    }

    it('refuses a replacement whose manager is too long', () => {
      const managedFields = [{ ...replacement, manager: 'x'.repeat(129) }];
      expect(refusal(() => update(live, 'two', {}, { managedFields })).code).to.equal(422);
    });

    it('leaves an object without owners as it is', () => {
      expect(update(gadget({}), 'one', { size: 'a' }).metadata).to.deep.equal({ name: 'a' });
    });

    it('moves no time when it only removes fields', () => {
      const created = aged(update(undefined, 'one', { size: 'a', replicas: 1 }));
      expect(update(created, 'one', { size: 'a' }).metadata.managedFields[0].time).to.equal(LONG_AGO);
    });

    it('lists applies first, then the oldest first', () => {
      const spec = { size: 'a', replicas: 1 };
      const older = aged(update(live, 'z', spec));
      const newer = apply(update(older, 'a', { ...spec, note: 'a' }), 'b', { args: [] });
      expect(Object.keys(ownedPaths(newer))).to.deep.equal(['one', 'b', 'z', 'a']);
    });

    it('folds the oldest of more than ten updaters into ancient-changes', () => {
      let object = apply(undefined, 'one', { config: {} });
      for (let i = 10; i < 23; i++) object = update(object, `m${i}`, { config: { ...object.spec.config, [i]: 1 } });
      const owners = ownedPaths(object);
      expect(Object.keys(owners)).to.have.length(11);
      expect(owners['ancient-changes']).to.deep.equal([10, 11, 12, 13].map((i) => `spec.config.${i}`));
    });
  });

  it('disowns a path and all below it', () => {
    const live = apply(apply(undefined, 'one', { env: { x: 'a' } }), 'two', { env: { y: 'a' }, size: 'a' });
    expect(ownedPaths(fields.disown(live, [['spec', 'env']]))).to.deep.equal({ two: ['spec.size'] });
  });

  it('catches up with an edit that the owners missed', () => {
    const { metadata } = apply(undefined, 'one', { size: 'a', note: 'a' });
    const stored = gadget({ size: 'a', env: { x: 'a' } }, metadata);
    const served = gadget({ ...stored.spec, replicas: 2 }, metadata);
    expect(ownedPaths(fields.creditUnowned(served, stored))).to.deep.equal({
      one: ['spec.size'],
      'cozystack-api': ['spec.env', 'spec.env.x'],
    });
  });

  it('compares owners without their times or their order', () => {
    const [a, b] = [entry('a', { 'f:a': {} }), entry('b', { 'f:b': {} })];
    expect(sameOwners([a, b], [{ ...b, time: LONG_AGO }, a])).to.equal(true);
    expect(sameOwners([], undefined)).to.equal(true);
    expect(sameOwners([a], [{ ...a, fieldsV1: b.fieldsV1 }])).to.equal(false);
  });
});
