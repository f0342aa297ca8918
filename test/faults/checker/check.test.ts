import { expect } from 'chai';
import { check } from './check.js';
import type { History, Pool } from './history.js';

function pool(version: number, ...tokens: string[]): Pool {
  return { name: 'a', uid: 'u', version, stamp: tokens.at(-1)!, tokens, notes: {}, color: 'red', image: 'one' };
}

const during = (floor: number, ceiling: number) => ({ name: 'a', replica: 0, floor, ceiling, ownWrite: 0, code: 200 });

/** A pool is created, appended to twice and deleted, at the versions 10 to 40, and everybody is told so. */
function soundHistory(): History {
  const versions = () => [pool(10, 't1'), pool(20, 't1', 't2'), pool(30, 't1', 't2', 't3')];
  const [stored, answered, watched, read] = [versions(), versions(), versions(), versions()];
  return {
    commits: [...stored.map((one) => ({ name: 'a', version: one.version, pool: one })), { name: 'a', version: 40 }],
    secret: [{ version: 1, image: 'one' }],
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

const noAnswer = { code: 0, pool: undefined, deletedUid: undefined, refreshed: undefined };
const set = Object.assign;

/** Ends the watch with these events and a 410, and starts another from the last version. */
function relist({ sessions }: any, pick: (events: any[]) => any[]) {
  set(sessions[0], { events: pick(sessions[0].events), expired: true });
  sessions.push({ watcher: 'w', from: 40, events: [], expired: false });
}

type Case = [story: string, change: (history: any) => unknown, violated: string[]];

const CASES: Case[] = [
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
      for (const { pool } of [commits[2], operations[2], ...sessions[0].events.slice(2)]) pool.image = undefined;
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

/** A pool is created at 10, refreshed at 20, appended to at 30 and refreshed at 40. The Secret changes at 15 and 35. */
function refreshedHistory(): History {
  const versions = () => [
    pool(10, 't1'),
    { ...pool(20, 't1'), image: 'two' },
    { ...pool(30, 't1', 't2'), image: 'two' },
    { ...pool(40, 't1', 't2'), image: 'three' },
  ];
  const [stored, answered] = [versions(), versions()];
  return {
    commits: stored.map((one) => ({ name: 'a', version: one.version, pool: one })),
    secret: [
      { version: 1, image: 'one' },
      { version: 15, image: 'two' },
      { version: 35, image: 'three' },
    ],
    operations: [
      { ...during(5, 10), verb: 'create', token: 't1', color: 'red', pool: answered[0] },
      { ...during(16, 20), verb: 'refresh', token: 'r1', refreshed: answered[1] },
      { ...during(20, 30), verb: 'append', token: 't2', pool: answered[2] },
      { ...during(36, 40), verb: 'refresh', token: 'r2', basedOn: 30, refreshed: answered[3] },
    ],
    sessions: [],
    finalVersion: 40,
  };
}

/** Changes a version in etcd and in its answer alike. */
function store({ commits, operations }: any, index: number, change: Partial<Pool>) {
  set(commits[index].pool, change);
  set(operations[index].pool ?? operations[index].refreshed, change);
}

/** One more acknowledged refresh, which answers with the version at `index`. */
function answerWith({ commits, operations }: any, index: number, floor: number, ceiling: number, more?: object) {
  operations.push({ ...during(floor, ceiling), verb: 'refresh', refreshed: { ...commits[index].pool }, ...more });
}

const REFRESH_CASES: Case[] = [
  ['nothing is wrong', () => {}, []],
  ['a refresh finds nothing to take', (history) => answerWith(history, 2, 31, 33), []],
  ['two refreshes answer with the version that one made', (history) => answerWith(history, 1, 16, 25), []],
  ['a refresh with no answer was stored', ({ operations }) => set(operations[1], noAnswer), []],
  ['a refresh landed after its timeout', ({ operations }) => set(operations[1], noAnswer, { ceiling: 17 }), []],
  [
    'a refresh with no answer was not stored',
    ({ operations }) => operations.push({ ...operations[1], ...noAnswer }),
    [],
  ],
  [
    'of two refreshes with no answer, the first to start landed last',
    ({ operations }) => {
      set(operations[1], noAnswer, { ceiling: 40 });
      set(operations[3], noAnswer, { floor: 17, ceiling: 20, basedOn: undefined });
    },
    [],
  ],
  ['the Secret changed during a create', ({ secret }) => (secret[1].version = 8), []],
  ['a create took values that had been replaced', ({ secret }) => (secret[1].version = 4), ['defaults']],
  ['a create took values that the Secret never held', (history) => store(history, 0, { image: 'x' }), ['defaults']],
  ['a create went on while the Secret was broken', ({ secret }) => secret.splice(1, 0, { version: 3 }), ['defaults']],
  ['a refresh stored a mixture', (history) => store(history, 3, { image: undefined }), ['defaults']],
  ['a refresh took values that had been replaced', ({ secret }) => secret.push({ version: 36 }), ['defaults']],
  ['a refresh took nothing from a newer Secret', (history) => answerWith(history, 2, 36, 38), ['defaults']],
  [
    'a slow refresh took a pool back to older values',
    (history) => {
      store(history, 3, { image: 'one' });
      set(history.operations[3], { floor: 12, basedOn: undefined });
    },
    ['defaults'],
  ],
  ['an edit undid a refresh', (history) => store(history, 2, { image: 'one' }), ['defaults']],
  [
    "an edit took today's values",
    (history) => {
      store(history, 2, { image: 'three' });
      history.secret[2].version = 25;
      history.commits.pop();
      history.operations.pop();
    },
    ['defaults'],
  ],
  ['a refresh undid an edit', (history) => store(history, 3, { stamp: 't1', tokens: ['t1'] }), ['lost']],
  ['an acknowledged refresh was not stored', ({ commits }) => commits.pop(), ['lost']],
  [
    'a refresh was stored over a version that it had not read',
    ({ operations }) => (operations[3].basedOn = 20),
    ['lost'],
  ],
  ['a refresh answered with an old version', (history) => answerWith(history, 1, 31, 33), ['lost']],
  ['a stored refresh got a 4xx', ({ operations }) => set(operations[1], noAnswer, { code: 429 }), ['twice']],
  [
    'a stored refresh got Retry-After',
    ({ operations }) => set(operations[1], noAnswer, { code: 503, retryAfter: true }),
    ['twice'],
  ],
  [
    'one refresh with no answer made two versions',
    ({ operations }) => operations.pop() && set(operations[1], noAnswer, { ceiling: 40 }),
    ['twice'],
  ],
  [
    'a refresh with no answer had ended before its values existed',
    ({ operations }) => set(operations[1], noAnswer, { floor: 11, ceiling: 14 }),
    ['twice'],
  ],
  [
    'a refresh with the current version gets a conflict',
    (history) => answerWith(history, 2, 31, 33, { ...noAnswer, code: 409, basedOn: 30 }),
    ['read'],
  ],
];

function judge(start: () => History, cases: Case[]) {
  for (const [story, change, violated] of cases) {
    it(`finds ${violated.map((property) => `"${property}"`).join() || 'no violation'} if ${story}`, () => {
      const history = start();
      change(history);
      expect([...new Set(check(history).map(({ property }) => property))]).to.eql(violated);
    });
  }
}

describe('the checker', () => {
  judge(soundHistory, CASES);
  describe('of a history with refreshes', () => judge(refreshedHistory, REFRESH_CASES));
});
