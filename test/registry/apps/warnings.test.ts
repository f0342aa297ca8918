import { expect } from 'chai';
import { definition } from '../../support/objects.js';
import { databases, foreignRelease, identity, kindIn } from './fixture.js';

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

  it("name the Secret of a release that lacks its kind's prefix", async () => {
    const t = await kindIn('MariaDB', 'mariadbs', 'mariadb-');
    const users = { type: 'object', additionalProperties: { type: 'object', properties: {} } };
    await t.cluster.define(definition('MariaDB', { type: 'object', properties: { users } }));
    await t.api.must('post', t.releases, foreignRelease('a', {}, { labels: identity('MariaDB', 'a') }));
    const { warnings } = await t.api.patch(`${t.path}/a`, { spec: { users: { ann: { password: 'x' } } } });
    expect(warnings.join()).to.include('Secret a-credentials');
  });
});
