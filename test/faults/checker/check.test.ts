import { expect } from 'chai';
import { check } from './check.js';
import type { History, Pool } from './history.js';

/** A pool is created, appended to twice and deleted, at the versions 10 to 40, and everybody is told so. */
function soundHistory(): History {
  const pool = (version: number, ...tokens: string[]): Pool => {
    return { name: 'a', uid: 'u', version, stamp: tokens.at(-1)!, tokens, notes: {}, color: 'red', hasDefaults: true };
  };
  const versions = () => [pool(10, 't1'), pool(20, 't1', 't2'), pool(30, 't1', 't2', 't3')];
  const [stored, answered, watched, read] = [versions(), versions(), versions(), versions()];
  const during = (floor: number, ceiling: number) => ({
    name: 'a',
    replica: 0,
    floor,
    ceiling,
    ownWrite: 0,
    code: 200,
  });
  return {
    commits: [...stored.map((one) => ({ name: 'a', version: one.version, pool: one })), { name: 'a', version: 40 }],
    operations: [
      { ...during(5, 10), verb: 'create', token: 't1', color: 'red', pool: answered[0] },
      { ...during(10, 20), verb: 'append', token: 't2', pool: answered[1] },
      { ...during(20, 30), verb: 'update', token: 't3', basedOn: 20, pool: answered[2] },
      { ...during(30, 40), verb: 'delete', token: 't4', deletedUid: 'u' },
      { ...during(15, 25), verb: 'get', token: 't5', pool: read[0] },
      { ...during(35, 45), verb: 'get', token: 't6', code: 404 },
      { ...during(20, 30), verb: 'list', token: 't7', list: { version: 25, pools: [read[1]!] } },
    ],
    sessions: [
      {
        watcher: 'w',
        from: 5,
        expired: false,
        events: [
          ...watched.map((one, i) => ({ type: i ? 'MODIFIED' : 'ADDED', version: one.version, pool: one }) as const),
          { type: 'DELETED', version: 40, pool: { ...watched[2]!, version: 40 } },
        ],
      },
    ],
    finalVersion: 40,
  };
}

const noAnswer = { code: 0, pool: undefined, deletedUid: undefined };
const set = Object.assign;

/** Ends the watch with these events and a 410, and starts another from the last version. */
function relist({ sessions }: any, pick: (events: any[]) => any[]) {
  set(sessions[0], { events: pick(sessions[0].events), expired: true });
  sessions.push({ watcher: 'w', from: 40, events: [], expired: false });
}

const CASES: [story: string, change: (history: any) => unknown, violated: string[]][] = [
  ['nothing is wrong', () => {}, []],
  ['an edit with no answer was stored', ({ operations }) => set(operations[1], noAnswer), []],
  ['a delete with no answer was stored', ({ operations }) => set(operations[3], noAnswer), []],
  ['a watch skips steps and gets a 410', (history) => relist(history, (events) => [events[0], events[2]]), []],
  [
    'an acknowledged edit was not stored',
    ({ operations }) => operations.push({ ...operations[1], token: 'x' }),
    ['lost'],
  ],
  ['a PUT was stored over a version that it had not read', ({ operations }) => (operations[2].basedOn = 10), ['lost']],
  ['two deletes are acknowledged for one removal', ({ operations }) => operations.push(operations[3]), ['lost']],
  ['a stored edit got Retry-After', ({ operations }) => set(operations[1], { code: 503, retryAfter: true }), ['twice']],
  ['a stored edit got a 4xx', ({ operations }) => (operations[1].code = 422), ['twice']],
  ['a stored delete got a 4xx', ({ operations }) => (operations[3].code = 429), ['twice']],
  [
    'a delete with no answer removed a later version',
    ({ operations }) => set(operations[3], noAnswer, { floor: 10, ceiling: 20 }),
    ['twice'],
  ],
  [
    'one edit was stored twice',
    ({ commits, sessions }) => sessions.pop() && commits.splice(3, 0, { ...commits[2], version: 31 }),
    ['twice'],
  ],
  [
    'a pool lost its platform defaults',
    ({ commits, operations, sessions }) => {
      for (const { pool } of [commits[2], operations[2], ...sessions[0].events.slice(2)]) pool.hasDefaults = false;
    },
    ['defaults'],
  ],
  ['a 404 came before the removal', ({ operations }) => (operations[5].ceiling = 39), ['gone']],
  ['a list lacks an object', ({ operations }) => operations[6].list.pools.pop(), ['gone']],
  [
    'a relist removes an object that is still there',
    (history) => relist(history, ([first]) => [first, { ...first, type: 'DELETED', pool: { uid: 'other' } }]),
    ['gone'],
  ],
  ['a get is stale', ({ operations }) => (operations[4].floor = 20), ['read']],
  ['a list is not at its version', ({ operations }) => (operations[6].list.version = 30), ['read']],
  ['a list hides its replica’s write', ({ operations }) => (operations[6].ownWrite = 30), ['read']],
  ['a patch gets a conflict', ({ operations }) => operations.push({ ...operations[5], code: 409 }), ['read']],
  ['a watch skips a step', ({ sessions }) => sessions[0].events.splice(1, 1), ['watch']],
  ['a watch repeats a step', ({ sessions: [{ events }] }) => events.splice(1, 0, events[1]), ['watch']],
  ['a watch falls silent', ({ sessions }) => sessions[0].events.pop(), ['watch']],
  [
    'a bookmark passes an event',
    ({ sessions }) => sessions[0].events.splice(3, 1, { type: 'BOOKMARK', version: 40 }),
    ['watch'],
  ],
  ['a watch goes back before a 410', (history) => relist(history, ([a, b]) => [a, b, a]), ['watch']],
];

describe('the checker', () => {
  for (const [story, change, violated] of CASES) {
    it(`finds ${violated.map((property) => `"${property}"`).join() || 'no violation'} if ${story}`, () => {
      const history = soundHistory();
      change(history);
      expect([...new Set(check(history).map(({ property }) => property))]).to.eql(violated);
    });
  }
});
