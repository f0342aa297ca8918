import { expect } from 'chai';
import fc from 'fast-check';
import oracle from 'fast-json-patch';
import { numberFrom, stringify } from '../../../apis/meta/json.js';
import { StatusError } from '../../../apis/meta/status.js';
import { applyJsonPatch, parseJsonPatch } from '../../../apis/patch/json-patch.js';
import { deepFreeze, forAll, jsonValue, nested, outcome, refusal, soup } from '../samples.js';

const patched = (target: any, patch: any) => applyJsonPatch(deepFreeze(target), parseJsonPatch(deepFreeze(patch)));
const times = <T>(length: number, make: (index: number) => T) => Array.from({ length }, (_, index) => make(index));

describe('JSON patch', () => {
  it('parses pointers', () => {
    expect(parseJsonPatch([{ op: 'move', from: '/a~1b/~01', path: '/' }])).to.deep.equal([
      { op: 'move', from: ['a/b', '~1'], path: [''] },
    ]);
  });

  it('refuses what is not a patch', () => {
    for (const patch of [{}, 'a', [1], [[]]]) refusal(() => parseJsonPatch(patch));
    for (const operation of [{}, { op: 'add' }, { op: 'remove', path: 'spec/a' }, { op: 'copy', path: '/a' }]) {
      refusal(() => parseJsonPatch([operation]), 422);
    }
  });

  it('names the operation that failed, and not its value', () => {
    const patch = [
      { op: 'add', path: '/a', value: 1 },
      { op: 'add', path: '/b/c', value: 'secret' },
    ];
    expect(refusal(() => patched({}, patch), 422).message).to.equal(
      'JSON patch operation 1 failed: add "/b/c": there is no object or array at "/b"',
    );
  });

  it('keeps a copy apart from its source', () => {
    const patch = [
      { op: 'add', path: '/a/x', value: 1 },
      { op: 'copy', from: '/a', path: '/b' },
      { op: 'add', path: '/b/x', value: 2 },
    ];
    expect(patched({ a: {} }, patch)).to.deep.equal({ a: { x: 1 }, b: { x: 2 } });
  });

  it('tests and copies numbers exactly', () => {
    const target = { a: numberFrom('9007199254740993') };
    refusal(() => patched(target, [{ op: 'test', path: '/a', value: numberFrom('9007199254740992') }]), 422);
    expect(stringify(patched(target, [{ op: 'copy', from: '/a', path: '/b' }]))).to.include('"b":9007199254740993');
  });

  it('treats the names of built-ins as data', () => {
    for (const path of ['/__proto__/x', '/constructor/prototype/x', '/list/length']) {
      refusal(() => patched({ list: [] }, [{ op: 'add', path, value: 1 }]), 422);
    }
    refusal(() => patched({}, [{ op: 'remove', path: '/toString' }]), 422);
    const patch = ['/__proto__', '/__proto__/x'].map((path) => ({ op: 'add', path, value: {} }));
    expect(stringify(patched({}, patch))).to.equal('{"__proto__":{"x":{}}}');
  });

  it('takes 10,000 operations on a big object, and no more', () => {
    const target = { map: Object.fromEntries(times(50_000, (i) => [`k${i}`, i])) };
    const patch = times(10_001, (i) => ({ op: 'remove', path: `/map/k${i}` }));
    expect(Object.keys((patched(target, patch.slice(1)) as any).map)).to.have.length(40_000);
    refusal(() => parseJsonPatch(patch), 413);
  });

  it('keeps a copy apart from its source, whichever is edited before or after', () => {
    const add = (path: string) => ({ op: 'add', path, value: 1 });
    const patch = [add('/a/b/x'), { op: 'copy', from: '/a', path: '/c' }, add('/a/b/y'), add('/c/b/z')];
    expect(patched({ a: { b: {} } }, patch)).to.deep.equal({ a: { b: { x: 1, y: 1 } }, c: { b: { x: 1, z: 1 } } });
  });

  it('copies 3 MiB of JSON, and not a byte more', () => {
    const value = (length: number) => ({ list: [[], {}, 1, 'é'], text: 'x'.repeat(length) });
    const room = 3 * 1024 * 1024 - Buffer.byteLength(stringify(value(0)));
    const copy = [{ op: 'copy', from: '/a', path: '/b' }];
    expect(patched({ a: value(room) }, copy)).to.have.keys('a', 'b');
    refusal(() => patched({ a: value(room + 1) }, copy), 422);
  });

  it('copies a long list that it has edited, but not again and again', () => {
    const turn = [
      { op: 'add', path: '/a/-', value: 0 },
      { op: 'copy', from: '/a', path: '/b' },
    ];
    const target = { a: Array(50_000).fill(0) };
    expect((patched(target, turn) as any).b).to.have.length(50_001);
    refusal(() => patched(target, [...turn, ...turn]), 413);
  });

  it('bounds the work that a small patch can cause', () => {
    const doubling = times(60, () => ({ op: 'copy', from: '/a', path: '/a/-' }));
    refusal(() => patched({ a: ['x'.repeat(100)] }, doubling), 422);
    const inserts = times(10_000, () => ({ op: 'add', path: '/a/0', value: 0 }));
    refusal(() => patched({ a: Array(200_000).fill(0) }, inserts), 413);
    const deepening = times(100, (i) => ({
      op: 'add',
      path: '/a' + '/0'.repeat(100 * i),
      value: JSON.parse(nested(100)),
    }));
    refusal(() => patched({}, [...deepening, { op: 'copy', from: '/a', path: '/b' }]));
  });

  it('agrees with another implementation on operations that RFC 6902 allows', () => {
    const key = fc.constantFrom('a', 'b', '0', '', 'x/y', '~1');
    const { tree } = fc.letrec((tie) => ({
      tree: fc.oneof(
        { maxDepth: 3 },
        fc.nat(3),
        fc.array(tie('tree'), { maxLength: 3 }),
        fc.dictionary(key, tie('tree')),
      ),
    }));
    const pointers = (value: any, prefix = ''): string[] =>
      Object.keys(value).flatMap((name) => {
        const pointer = `${prefix}/${oracle.escapePathComponent(name)}`;
        return [pointer, ...pointers(value[name], pointer)];
      });
    const op = fc.constantFrom('add', 'remove', 'replace', 'move', 'copy', 'test');
    const steps = fc.array(fc.tuple(op, fc.nat(), fc.nat(), tree));

    forAll(fc.tuple(fc.dictionary(key, tree), steps), ([target, steps]) => {
      let expected = structuredClone(target);
      const patch = [];
      for (const [op, source, destination, value] of steps) {
        const known = pointers(expected);
        const from = known[source % known.length];
        // A move takes its source out first, so only a new key of the root is sure to be a place after that.
        const path = op === 'move' ? '/moved' : known[destination % known.length];
        if (from === undefined) break;
        const operation: any = {
          op,
          from,
          path,
          value: op === 'test' ? oracle.getValueByPointer(expected, path) : value,
        };
        patch.push(structuredClone(operation));
        expected = oracle.applyOperation(expected, structuredClone(operation), true).newDocument;
      }
      expect(patched(target, patch)).to.deep.equal(expected);
    });
  });

  it('gives a result or a 422 for any operations', () => {
    const pointer = soup(['/a', '/l', '/0', '/-', '/-1', '/9', '/', '/__proto__', '~'], 3);
    const op = fc.constantFrom('add', 'remove', 'replace', 'move', 'copy', 'test');
    const patches = fc.array(fc.record({ op, path: pointer, from: pointer, value: jsonValue }), { maxLength: 3 });
    const check = (patch: unknown) => {
      const result = outcome(() => patched({ a: { a: null }, l: [[1], {}] }, patch));
      if (result instanceof StatusError) expect(result.code).to.equal(422);
      else expect(stringify(result)).to.match(/^[[{]/);
    };
    forAll(patches, check, 2000);
  });
});
