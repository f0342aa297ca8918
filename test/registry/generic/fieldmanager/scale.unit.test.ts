import { expect } from 'chai';
import { refusal } from '../../../apis/samples.js';
import { entry, gadget, managerFor, ownedPaths } from './gadgets.js';

const fields = managerFor({ type: 'object', 'x-kubernetes-preserve-unknown-fields': true });
const names = (count: number) => Array.from({ length: count }, (_, index) => `a${String(index).padStart(5, '0')}`);
const mapOf = (count: number, value: unknown) => Object.fromEntries(names(count).map((name) => [name, value]));
const apply = (live: any, manager: string, spec: object) =>
  fields.apply({ live, config: gadget(spec), manager, force: false });

describe('many conflicts', () => {
  const conflict = (key: string, count: number) => {
    const live = apply(undefined, 'one', { [key]: mapOf(count, 1) });
    return refusal(() => apply(live, 'two', { [key]: mapOf(count, 2) }), 409);
  };

  it("are all named, in Kubernetes' words, up to two hundred", () => {
    const { message, details } = conflict('x', 200);
    const paths = names(200).map((name) => `.spec.x.${name}`);
    expect(message).to.equal(`Apply failed with 200 conflicts: conflicts with "one":\n- ${paths.join('\n- ')}`);
    expect(details?.causes?.map(({ field }) => field)).to.deep.equal(paths);
    expect(conflict('x', 201).message).to.match(/^Apply failed with 201 conflicts: .*a00199\nand 1 more$/s);
  });

  it('are counted after the first few, under a key of any length', () => {
    const error = conflict('k'.repeat(20_000), 10_000);
    const causes = error.details!.causes!;
    expect(causes[0]?.field).to.match(/^\.spec\.k+\.\.\.\.a00000$/);
    expect(error.message).to.match(/^Apply failed with 10000 conflicts: /);
    expect(error.message.endsWith(`\nand ${10_000 - causes.length} more`)).to.be.true;
    expect(JSON.stringify(error.toStatus())).to.have.length.below(256 * 1024);
  });
});

describe('thousands of managers that a caller sends', () => {
  const send = (spec: object, managedFields: object[]) =>
    ownedPaths(fields.update({ live: gadget(spec), next: gadget(spec, { managedFields }), manager: 'sender' }));

  it('fold into ancient-changes, which keeps all their fields', () => {
    const owned = send(
      {},
      names(10_000).map((name) => entry(name, { 'f:spec': { [`f:${name}`]: {} } })),
    );
    expect(Object.keys(owned)).to.have.members(['ancient-changes', ...names(10_000).slice(-9)]);
    expect(owned['ancient-changes']).to.have.length(10_000 - 9);
  });

  it('do not each get a copy of the fields that their wildcards stand for', () => {
    const wildcard = { 'f:spec': { 'f:x': { 'k:{}': {} } } };
    const owned = send(
      { x: mapOf(1000, 1) },
      names(1000).map((name) => entry(name, wildcard, { operation: 'Apply' })),
    );
    expect(owned['a00000']).to.have.length(1000);
    expect(owned['a00999']).to.deep.equal(['spec.x.k:{}']);
    expect(Object.values(owned).flat()).to.have.length.below(10_000);
  });
});
