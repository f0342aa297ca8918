import { setImmediate as settled } from 'node:timers/promises';
import { expect } from 'chai';
import { EncodedObject } from '../../../../client/encoded-object.js';
import { Converter } from '../../../../registry/generic/cacher/converter.js';
import { Entry } from '../../../../registry/generic/cacher/entry.js';
import { testTelemetry } from '../../../support/telemetry.js';

describe('the conversion of a heavy object', () => {
  function heavy() {
    const asked: { signal: AbortSignal; finish: (result: unknown) => void }[] = [];
    const view: any = {
      info: { group: 'example.com', version: 'v1', kind: 'Toy', plural: 'toys', columns: [] },
      unreadableAnnotation: 'unreadable',
      nameOf: ({ metadata }) => metadata.name,
      present: ({ metadata }) => ({ metadata }),
      worker: { present: (_, signal) => new Promise((finish) => asked.push({ signal, finish })) },
    };
    const converter = new Converter(view, testTelemetry());
    const backing = EncodedObject.of({ metadata: { name: 'a', labels: { a: 'b' } }, spec: Array(5000).fill(0) });
    const served = converter.served(new Entry(backing, ['toys']));
    return { asked, item: (signal: AbortSignal) => converter.item(served, signal).catch((error) => error) };
  }

  it('is shared by all who wait, and is called off when the last of them leaves', async () => {
    const { asked, item } = heavy();
    const callers = [new AbortController(), new AbortController()];
    const items = callers.map(({ signal }) => item(signal));
    await settled();
    const calledOff = [];
    for (const [index, caller] of callers.entries()) {
      caller.abort();
      expect((await items[index]).code).to.equal(504);
      calledOff.push(asked.map(({ signal }) => signal.aborted));
    }
    expect(calledOff).to.eql([[false], [true]]);
  });

  it('gives a placeholder with its labels if the thread runs out of memory', async () => {
    const { asked, item } = heavy();
    const pending = item(new AbortController().signal);
    await settled();
    asked[0]!.finish(undefined);
    const placeholder = await pending;
    expect([placeholder.unreadable, placeholder.labels()]).to.eql([true, { a: 'b' }]);
  });
});
