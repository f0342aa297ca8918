import { expect } from 'chai';
import { Dispatcher } from '../../../registry/core/tenant-namespaces/dispatcher.js';
import { TenantHistory } from '../../../registry/core/tenant-namespaces/history.js';
import { viewerOf } from '../../../registry/core/tenant-namespaces/tenant.js';
import { Random } from '../../faults/harness/random.js';

const viewer = (username: string, ...groups: string[]) => viewerOf({ username, groups });
const VIEWERS = [viewer('a'), viewer('b', 'g'), viewer('root', 'system:masters')];

function eventAt(version: number, tenant: string, key: string, subjects: string[], removed = false) {
  const content = key ? { subjects: new Set(subjects) } : { metadata: { name: tenant, uid: String(version) } };
  return { part: { tenant, key, version, ...content }, removed };
}

/** The plain way: replay every event, and look at every RoleBinding. */
function replay(events: any[]) {
  const parts = new Map<string, any>();
  for (const { part, removed } of events) {
    if (removed) parts.delete(`${part.tenant}/${part.key}`);
    else parts.set(`${part.tenant}/${part.key}`, part);
  }
  const all = [...parts.values()];
  const listed = new TenantHistory();
  for (const part of all) listed.load(part);
  const visibleTo = ({ seesAll, subjects }) =>
    all
      .filter(({ tenant, key }) => {
        const names = (part) => part.tenant === tenant && subjects.some((one) => part.subjects?.has(one));
        return !key && (seesAll || all.some(names));
      })
      .map(({ metadata }) => metadata)
      .sort((a, b) => a.name.localeCompare(b.name));
  return { listed, visibleTo };
}

describe('the history of tenants', () => {
  it('agrees with a replay of random events, at every version that it remembers', () => {
    for (let seed = 1; seed <= 20; seed++) {
      const random = new Random(seed);
      const history = new TenantHistory({ changes: 12, flips: 10 });
      const events: any[] = [];
      for (let version = 1; version <= 80; version++) {
        const subjects = ['User:a', 'User:b', 'Group:g'].filter(() => random.oneIn(3));
        const [tenant, key] = [random.pick(['t1', 't2']), random.pick(['', 'x', 'y'])];
        const event = eventAt(version, tenant, key, subjects, random.oneIn(3));
        const [before, after] = [replay(events), replay([...events, event])];
        events.push(event);
        expect(history.leadsTo(after.listed, [event])).to.equal(true);
        if (!event.removed) expect(history.leadsTo(after.listed, [])).to.equal(false);
        for (const one of VIEWERS.filter((one) => !history.concerns(one, [event]))) {
          expect(after.visibleTo(one)).to.eql(before.visibleTo(one));
        }
        history.apply(event);
        expect(history.changesAfter(0).length).to.be.at.most(12);
        for (let at = history.oldestVersion; at <= version; at++) {
          const { visibleTo } = replay(events.slice(0, at));
          for (const one of VIEWERS) expect(history.visibleAt(at, one), `seed ${seed}`).to.eql(visibleTo(one));
        }
      }
      expect(history.oldestVersion).to.be.above(0);
    }
  });

  it('wakes only the watchers that a change concerns, and lets users take turns', async () => {
    const history = new TenantHistory();
    const dispatcher = new Dispatcher(() => history.version);
    const stop = new AbortController();
    const woken: string[] = [];
    const wait = async (name: string, signal = new AbortController().signal) =>
      woken.push(`${name} ${await dispatcher.wait(viewer(name), signal, 60_000)}`);
    const [bystander, ...concerned] = [wait('c', stop.signal), wait('a'), wait('a'), wait('a'), wait('b')];
    dispatcher.announce(history.apply(eventAt(5, 't', 'x', ['User:a', 'User:b']))!);
    await Promise.all(concerned);
    stop.abort();
    await bystander;
    expect(woken).to.eql(['a 4', 'b 4', 'a 4', 'a 4', 'c 5']);
  });
});
