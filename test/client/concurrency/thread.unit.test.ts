import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { Thread, ThreadFailure } from '../../../client/concurrency/thread.js';

describe('a thread', () => {
  function start() {
    const failures: ThreadFailure[] = [];
    const thread = new Thread<any, any>({
      entry: new URL('thread-entry.js', import.meta.url),
      workerData: undefined,
      resourceLimits: { maxOldGenerationSizeMb: 16 },
      functions: { greet: () => 'hello' },
      idleMs: 10,
      onFailure: (failure) => failures.push(failure),
    });
    return { failures, call: (name: string) => thread.use((remote) => remote[name]()).catch((error) => error) };
  }

  it('is shared while there is work, ends when it is idle, and starts again', async () => {
    const { call, failures } = start();
    const [first, second, greeting] = await Promise.all([call('id'), call('id'), call('askBack')]);
    expect([second, greeting]).to.eql([first, 'the main thread says hello']);
    await sleep(20);
    expect(await call('id')).to.be.above(first);
    expect(failures).to.eql([]);
  });

  for (const [name, outOfMemory] of Object.entries({ exit: false, fillHeap: true })) {
    it(`fails its work once on ${name}, and is replaced`, async () => {
      const { call, failures } = start();
      expect(await call(name))
        .to.be.instanceOf(ThreadFailure)
        .and.include({ outOfMemory });
      expect(await call('id')).to.be.a('number');
      expect(failures).to.have.length(1);
    });
  }
});
