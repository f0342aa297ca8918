import { expect } from 'chai';
import { testCluster } from '../../support/cluster.js';
import { definition } from '../../support/objects.js';
import { answer, kindIn } from '../apps/fixture.js';

describe('a delete in a namespace with more references than are kept', () => {
  it('is still refused for a cycle that something else needs', async () => {
    const references = JSON.stringify([{ path: 'uses[]', kind: 'Link' }]);
    const link = definition('Link', '', { 'apps.cozystack.io/references': references });
    const cluster = await testCluster();
    await cluster.server();
    await cluster.define(link);
    try {
      const t = await kindIn('Link', 'links', 'link-');
      await t.create('a', { uses: Array.from({ length: 100_001 }, (_, index) => `n${index}`) });
      for (const [name, used] of Object.entries({ b: 'c', c: 'b', d: 'c' })) await t.create(name, { uses: [used] });
      expect(answer(await t.api.delete(`${t.path}/b`), 403).message).to.include('in use by Link "c"');
      answer(await t.api.delete(`${t.path}/d`), 200);
    } finally {
      await cluster.undefine(link);
    }
  });
});
