import { expect } from 'chai';
import { twins } from '../endpoints/twins.js';

describe('a malformed query parameter', () => {
  it('is a 400 for a direct caller', async () => {
    const { server, ours } = await twins();
    expect((await server.admin.delete(`${ours.path}?labelSelector=%zz`)).code).to.equal(400);
    expect((await server.admin.get(`${ours.path}/a`)).code).to.equal(200);
  });

  for (const selector of ['a%3D%zz', 'a%3Db;c']) {
    it(`is dropped by kube-apiserver, as for a CRD: ${selector}`, async () => {
      const { api, ours, crd } = await twins();
      for (const { path } of [ours, crd]) {
        const { items } = await api.must<any>('delete', `${path}?labelSelector=${selector}`);
        expect(items.map(({ metadata }: any) => metadata.name)).to.deep.equal(['a']);
        expect((await api.get(`${path}/a`)).code).to.equal(404);
      }
    });
  }
});
