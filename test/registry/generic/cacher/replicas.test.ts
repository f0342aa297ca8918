import { expect } from 'chai';
import fc from 'fast-check';
import { until } from '../../../support/until.js';
import { crates, stopReplicas } from './crates.js';

const write = fc.record({
  name: fc.constantFrom('a', 'b', 'c', 'd'),
  action: fc.constantFrom('edit', 'red', 'blue', 'plain', 'other', 'toy', 'remove', 'tick'),
});

const scenario = fc.record({
  before: fc.array(write, { maxLength: 4 }),
  after: fc.array(write, { minLength: 4, maxLength: 10 }),
  labels: fc.constantFrom('', 'color', '!color', 'color=red', 'color!=red', 'color in (red,blue)'),
  fields: fc.constantFrom('', '', 'metadata.name=a', 'metadata.name!=b'),
  everywhere: fc.boolean(),
  limit: fc.integer({ min: 1, max: 4 }),
  lister: fc.nat(1),
  watcher: fc.nat(1),
  /** After this many events the client moves to the other replica. */
  moveAfter: fc.nat(4),
});

describe('two replicas of the watch cache', () => {
  afterEach(stopReplicas);

  it('give a list and a watch from its version that add up to the final list', async () => {
    const world = await crates();
    // The second forgets so soon that many of its watches and pages must come from the host.
    const replicas = [await world.replica(), await world.replica({ history: { changes: 3, bytes: 1e6 } })];
    const existing = new Set<string>();
    let serial = 0;
    const perform = async ({ name, action }) => {
      if (action === 'tick') return world.tick();
      if (!existing.has(name)) return existing.add(name) && world.create(name, { color: 'red' });
      if (action === 'remove') return existing.delete(name) && world.remove(name);
      if (action === 'edit') return world.edit(name, { serial: ++serial });
      if (action === 'toy' || action === 'other') return world.label(name, { kind: action });
      return world.label(name, { 'toy-color': action === 'plain' ? null : action });
    };
    // Every selector sees the last write, which is how a watch is known to be done.
    const finish = async () => {
      if (!existing.has('a')) await perform({ name: 'a', action: 'edit' });
      await world.label('a', { kind: 'toy', 'toy-color': 'red' });
      return (await world.label('a', { 'toy-color': null })).metadata.resourceVersion;
    };

    const property = fc.asyncProperty(scenario, async ({ before, after, everywhere, limit, ...run }) => {
      const selection = { labels: run.labels, fields: run.fields, namespace: everywhere ? '' : world.namespace };
      for (const step of before) await perform(step);
      let page = await replicas[run.lister].list({ ...selection, limit });
      const early = await replicas[run.watcher].watch({ ...selection, resourceVersion: page.resourceVersion });
      for (const step of after) await perform(step);
      const end = await finish();

      const held = new Map();
      for (let turn = run.lister + 1; ; turn++) {
        for (const toy of page.toys) held.set(toy.metadata.name, toy);
        if (!page.continue) break;
        page = await replicas[turn % 2].list({ ...selection, limit, continue: page.continue });
      }

      const done = ({ events }) => events.at(-1)?.version === end;
      await until('the first watch', () => done(early) || early.ended);
      const kept = early.events.slice(0, Math.min(run.moveAfter, early.events.length - 1));
      const resourceVersion = kept.at(-1)?.version ?? page.resourceVersion;
      const late = await replicas[1 - run.watcher].watch({ ...selection, resourceVersion });
      await until('the second watch', () => done(late));
      for (const watch of [early, late]) watch.stop();

      const events = [...kept, ...late.events].map(({ type, object }) => ({ type, object }));
      expect(events.slice(0, early.events.length)).to.eql(early.events.map(({ type, object }) => ({ type, object })));
      for (const { type, object } of events) {
        expect(held.has(object.metadata.name), `${type} ${object.metadata.name}`).to.equal(type !== 'ADDED');
        if (type === 'DELETED') held.delete(object.metadata.name);
        else held.set(object.metadata.name, object);
      }
      const final = [...held.keys()].sort().map((name) => held.get(name));
      for (const replica of replicas) {
        expect((await replica.list({ ...selection, resourceVersion: end })).toys).to.eql(final);
      }
      const { items } = await replicas[0].liveList(selection);
      expect(items.map(replicas[0].view.present)).to.eql(final);
    });
    await fc.assert(property, { seed: 20, numRuns: 25, endOnFailure: true });
  });
});
