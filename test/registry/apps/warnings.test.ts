import { expect } from 'chai';
import { definition } from '../../support/objects.js';
import { databases, foreignRelease, identity, kindIn, pools } from './fixture.js';

describe('Warnings about the release behind an application', () => {
  it('tell an edit of the spec, and no other, that a suspension holds it back', async () => {
    const t = await databases();
    const edit = async (patch) => (await t.api.patch(`${t.path}/a`, patch)).warnings.join();
    const suspend = (value) => t.api.must('patch', `${t.releases}/postgres-a`, { spec: { suspend: value } });
    await t.create('a');
    await suspend(true);
    expect(await edit({ spec: { replicas: 3 } })).to.include('the release is suspended');
    expect(await edit({ spec: { replicas: 3 }, metadata: { labels: { a: 'b' } } })).to.equal('');
    await edit({ spec: { users: { ann: {} } } });
    expect((await t.api.put(`${t.path}/a`, t.object('a', { replicas: 3, users: { ann: {} } }))).warnings).to.be.empty;
    await suspend(false);
    expect(await edit({ spec: { replicas: 4 } })).to.equal('');
  });

  it("tell that the chart refuses a pool whose name does not start with its cluster's", async () => {
    const t = await pools();
    expect((await t.post('demo-md0', { cluster: 'demo' })).warnings).to.eql([]);
    for (const name of ['md0', 'demo', 'demo2-md0']) {
      const { code, warnings } = await t.post(name, { cluster: 'demo' });
      expect([code, warnings.length], name).to.eql([201, 1]);
      expect(warnings[0]).to.match(/metadata.name should start with .*demo-/);
    }
    expect((await t.api.patch(`${t.path}/demo-md0`, { spec: { cluster: 'other' } })).warnings).to.have.length(1);
    expect((await t.api.patch(`${t.path}/demo2-md0`, { spec: { cluster: 'demo2' } })).warnings).to.eql([]);
  });

  it("name the Secret of a release that lacks its kind's prefix", async () => {
    const t = await kindIn('MariaDB', 'mariadbs', 'mariadb-');
    const users = { type: 'object', additionalProperties: { type: 'object', properties: {} } };
    await t.cluster.define(definition('MariaDB', { type: 'object', properties: { users } }));
    await t.api.must('post', t.releases, foreignRelease('a', {}, { labels: identity('MariaDB', 'a') }));
    const { warnings } = await t.api.patch(`${t.path}/a`, { spec: { users: { ann: { password: 'x' } } } });
    expect(warnings.join()).to.include('Secret a-credentials');
  });
});
