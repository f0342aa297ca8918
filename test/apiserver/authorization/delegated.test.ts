import { expect } from 'chai';
import { until } from '../../support/until.js';
import { GROUP, PROBES, startFront, type Front } from '../front.js';

describe('delegated authorization', () => {
  let front: Front;
  const reviewsOf = (user: string) =>
    front.proxy
      .seen('subjectaccessreviews')
      .map(({ body }) => JSON.parse(body).spec)
      .filter((spec) => spec.user === user);
  const grant = (user: string, verbs: string[], resourceNames?: string[]) =>
    front.cluster.grant(user, [{ apiGroups: [GROUP], resources: ['probes'], verbs, resourceNames }], 'default');

  before(async () => {
    front = await startFront({
      authorizationAlwaysAllowPaths: '/livez,/readyz*',
      authorizationWebhookCacheUnauthorizedTtl: '0',
    });
  });
  afterEach(() => front.proxy.clear());

  const requests = [
    ['GET', PROBES],
    ['GET', `/apis/${GROUP}/v1/probes`],
    ['GET', `${PROBES}/a?watch=true`],
    ['GET', `${PROBES}/a/status`],
    ['GET', `${PROBES}?watch`],
    ['GET', `${PROBES}?watch=False&watch=true`],
    ['GET', `${PROBES}?fieldSelector=metadata.name%3Da`],
    ['GET', `${PROBES}?fieldSelector=metadata.name%3Da%2Fb`],
    ['GET', `${PROBES}?fieldSelector=metadata.name!%3Da`],
    ['GET', `${PROBES}?labelSelector=%3D%3D%3D`],
    ['GET', `/apis/${GROUP}/v1/watch/namespaces/default/probes/a`],
    ['POST', PROBES],
    ['PUT', `${PROBES}/a`],
    ['PATCH', `${PROBES}/caf%C3%A9`],
    ['DELETE', `${PROBES}/a`],
    ['DELETE', `${PROBES}?fieldSelector=metadata.name%3Da`],
    ['GET', '/metrics'],
    ['POST', '/version'],
  ] as const;
  for (const [method, path] of requests) {
    it(`refuses ${method} ${path} in the words of kube-apiserver`, async () => {
      const ours = await front.as('stranger').send(method, path);
      expect(ours.code).to.equal(403);
      expect(ours.body).to.deep.equal((await front.cluster.as('stranger').send(method, path)).body);
    });
  }

  describe('of a named object', () => {
    const askedNames = (user: string) => reviewsOf(user).map(({ resourceAttributes }) => resourceAttributes.name);
    // The stand-in resource serves no get, so a request that passes the filters gets a 405.
    const codesOf = async (client, names: string) => {
      const codes = [];
      for (const name of names) codes.push((await client.get(`${PROBES}/${name}`)).code);
      return codes;
    };

    it('takes one review for a whole namespace, if the front proxy has authorized the request', async () => {
      await grant('broad', ['get']);
      expect(await codesOf(front.as('broad'), 'abc')).to.eql([405, 405, 405]);
      expect(askedNames('broad')).to.eql(['']);
      expect((await front.as('broad').get(`${PROBES.replace('default', 'other')}/a`)).code).to.equal(403);
    });

    it('asks by name if that is denied', async () => {
      await grant('narrow', ['get'], ['a']);
      expect(await codesOf(front.as('narrow'), 'ab')).to.eql([405, 403]);
      expect(askedNames('narrow')).to.eql(['', 'a', '', 'b']);
    });

    it('asks by name for a direct caller, and for an impersonated one', async () => {
      for (const user of ['direct', 'played']) await grant(user, ['get']);
      await codesOf(front.client({ token: front.plane.token('direct') }), 'ab');
      await codesOf(front.admin.with({ 'impersonate-user': 'played' }), 'ab');
      expect([askedNames('direct'), askedNames('played')]).to.eql([
        ['a', 'b'],
        ['a', 'b'],
      ]);
    });
  });

  it('sends the whole user, and the selectors that a review can express', async () => {
    const query = new URLSearchParams({ labelSelector: 'a=b,!c,d>1', fieldSelector: 'metadata.namespace!=x' });
    const reply = await front.as('picky', ['one']).get(`${PROBES}?${query}`, { 'x-remote-extra-key': 'value' });
    expect(reply.code).to.equal(403);
    const [spec] = reviewsOf('picky');
    expect(spec).to.deep.include({ groups: ['one', 'system:authenticated'], extra: { key: ['value'] } });
    expect(spec.resourceAttributes.labelSelector.requirements).to.deep.equal([
      { key: 'a', operator: 'In', values: ['b'] },
      { key: 'c', operator: 'DoesNotExist', values: [] },
    ]);
    expect(spec.resourceAttributes.fieldSelector.requirements).to.deep.equal([
      { key: 'metadata.namespace', operator: 'NotIn', values: ['x'] },
    ]);
  });

  it('allows a list by name, and no other list', async () => {
    await grant('named', ['list'], ['a']);
    const codeOf = async (query: string) => (await front.as('named').get(PROBES + query)).code;
    expect(await codeOf('?fieldSelector=metadata.name%3Da')).to.equal(200);
    expect(await codeOf('?fieldSelector=&fieldSelector=metadata.name%3Da')).to.equal(403);
    expect(await codeOf('')).to.equal(403);
  });

  it('asks once for the same question, and keeps a no only as long as it was told to', async () => {
    const client = front.as('patient');
    expect((await client.get(PROBES)).code).to.equal(403);
    await grant('patient', ['list']);
    const replies = await Promise.all([1, 2, 3, 4].map(() => client.get(PROBES)));
    replies.push(await client.get(PROBES));
    expect(replies.map(({ code }) => code)).to.deep.equal([200, 200, 200, 200, 200]);
    expect(reviewsOf('patient')).to.have.length(2);
  });

  it('lets a caller leave without failing another who shares its review', async () => {
    await grant('twice', ['list']);
    let release!: () => void;
    const held = new Promise<void>((resolve) => (release = resolve));
    front.proxy.inject('subjectaccessreviews', { before: () => held }, 1);
    const hasty = front.as('twice').get(`${PROBES}?timeout=300ms`);
    await until('the review', () => reviewsOf('twice').length);
    const other = front.as('twice').get(PROBES);
    expect((await hasty).code).to.equal(504);
    release();
    expect((await other).code).to.equal(200);
    expect(reviewsOf('twice')).to.have.length(1);
  });

  it('asks nothing for masters and open paths', async () => {
    const before = front.proxy.seen('reviews').length;
    expect((await front.admin.get(PROBES)).code).to.equal(200);
    for (const path of ['/livez', '/readyz/ping']) expect((await front.client().get(path)).code).to.equal(200);
    expect(front.proxy.seen('reviews')).to.have.length(before);
    expect((await front.client().get('/livez/ping')).code).to.equal(403);
  });

  it('checks a further verb for a route', async () => {
    await grant('lister', ['list']);
    front.route.work = (context) => context.authorize('create', 'a');
    const { body } = await front.as('lister').get(PROBES);
    front.route.work = () => {};
    expect(body.message).to.include('"a" is forbidden: User "lister" cannot create');
  });

  it('tries again after a passing fault', async () => {
    await grant('unlucky', ['list']);
    front.proxy.inject('subjectaccessreviews', { code: 500 }, 1);
    expect((await front.as('unlucky').get(PROBES)).code).to.equal(200);
  });

  it("answers 503, not 403, when the host denies the server's own account", async () => {
    const message = 'forbidden: User "server" cannot create resource "subjectaccessreviews"';
    front.proxy.inject('subjectaccessreviews', { code: 403, message });
    const reply = await front.as('blameless').get(PROBES);
    expect(reply).to.nested.include({ code: 503, 'headers.retry-after': '1' });
    expect(reply.body.message).to.include('own service account, not you').and.include(message);
  });
});
