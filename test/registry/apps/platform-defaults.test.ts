import { expect } from 'chai';
import { APPLY_PATCH, JSON_PATCH, testCluster } from '../../support/cluster.js';
import {
  answer,
  filledFrom,
  foreignRelease,
  identity,
  pools,
  proxiedServer,
  SECRET_PATH,
  workerImage,
} from './fixture.js';

const ALL = ['osImage', 'talos.imageFactoryURL', 'talos.installerRepository'];
const RECORD = 'apps.cozystack.io/platform-defaults';

describe('platform defaults of a worker pool', () => {
  let t;
  beforeEach(async () => {
    t = await pools();
    await t.cluster.setPlatformValues(workerImage('a.example'));
  });
  after(async () => (await testCluster()).setPlatformValues(undefined));

  describe('at create', () => {
    const optOut = { osImage: {}, talos: { imageFactoryURL: '', installerRepository: '' } };
    const cases = [
      ['no spec', undefined, filledFrom('a.example')],
      ['nulls', { osImage: null, talos: null }, filledFrom('a.example')],
      ['empty values', optOut, optOut],
      [
        'proxmox',
        { substrate: 'proxmox' },
        { substrate: 'proxmox', talos: { installerRepository: 'a.example/installer' } },
      ],
      ['a substrate that is no string', { substrate: 7 }, { substrate: 7, ...filledFrom('a.example') }],
    ];
    for (const [title, spec, stored] of cases) {
      it(`stores the right values for ${title}, with no warning`, async () => {
        const reply = await t.post('p', spec);
        answer(reply, 201);
        expect(reply.warnings).to.deep.equal([]);
        expect(await t.values('p')).to.deep.equal(stored);
      });
    }

    it('shows their paths in the status, and lets no field manager own them', async () => {
      const { status, metadata } = await t.create('p', { cluster: 'k' });
      expect(status.platformDefaults).to.deep.equal(ALL);
      expect(JSON.stringify(metadata.managedFields))
        .to.include('f:cluster')
        .and.not.match(/osImage|imageFactoryURL/);
    });

    it('fills a dry run too, and stores nothing', async () => {
      const { spec } = answer(await t.api.post(`${t.path}?dryRun=All`, t.object('p', {})), 201);
      expect(spec.osImage).to.deep.equal({ builtin: {} });
      expect(await t.releaseCount()).to.equal(0);
    });

    it('sends the rest of the spec to the host as it was written', async () => {
      const { proxy, direct } = await proxiedServer();
      const numbers = '"extra":[1.0,1e3,-0,12345678901234567890,9007199254740993]';
      answer(await direct.post(t.path, `{"metadata":{"name":"p"},"spec":{${numbers}}}`), 201);
      expect(proxy.seen({ method: 'POST', path: t.releases }).at(-1).body).to.include(numbers);
    });

    const readable = [
      ['# only a comment', undefined],
      ['null', undefined],
      ['_cluster:\n  worker-image:', undefined],
      ['_cluster: {worker-image: {catalog: yes}}', { osImage: { builtin: {} } }],
      ['_cluster: {worker-image: {catalog: "True"}}', undefined],
      ['\ufeff_CLUSTER:\r\n  Worker-Image: {Installer-Repository: 42}\r\n', { talos: { installerRepository: '42' } }],
    ];
    for (const [text, stored] of readable) {
      it(`reads the values ${JSON.stringify(text)}`, async () => {
        await t.cluster.setPlatformValues(text);
        await t.create('p');
        expect(await t.values('p')).to.deep.equal(stored);
      });
    }

    const unreadable = ['', ' \n', 'a: [s3cr3t', 'a: *s3cr3t', 's3cr3t', '- s3cr3t', '_cluster: s3cr3t'];
    for (const text of [
      ...unreadable,
      '_cluster: {worker-image: [s3cr3t]}',
      '_cluster: {worker-image: {catalog: {s3cr3t: 1}}}',
    ]) {
      it(`answers 500 to the values ${JSON.stringify(text)}, even for a pool that needs none`, async () => {
        await t.cluster.setPlatformValues(text);
        const reply = await t.post('p', optOut);
        expect(answer(reply, 500).message).to.include('does not hold readable values.yaml');
        expect(reply.text + (await t.cluster.server()).log()).not.to.include('s3cr3t');
        expect(await t.releaseCount()).to.equal(0);
      });
    }
  });

  describe('when the Secret cannot be read', () => {
    const faults = {
      403: { code: 403 },
      500: { code: 500 },
      429: { code: 429, headers: { 'retry-after': '1' } },
      'a 404 that is not about the Secret': { code: 404, body: 'no such page' },
      'an answer that is no Secret': { code: 200, body: { kind: 'Status' } },
      'a reset connection': 'reset',
      'a read that hangs': 'hang',
    };
    for (const [title, fault] of Object.entries(faults)) {
      it(`stores nothing after ${title}, and the repeat succeeds`, async () => {
        const { proxy, direct } = await proxiedServer();
        const rule = proxy.inject(SECRET_PATH, fault);
        const reply = await direct.post(t.path, t.object('p', {})).finally(rule.remove);
        if (title === 'an answer that is no Secret') answer(reply, 500);
        else {
          expect(answer(reply, 503).message).to.include('cannot read the platform worker pool defaults');
          expect(reply.headers['retry-after']).to.equal('1');
        }
        expect(await t.releaseCount()).to.equal(0);

        answer(await direct.post(t.path, t.object('p', {})), 201);
        expect(await t.values('p')).to.deep.equal(filledFrom('a.example'));
      });
    }

    it('counts the failures by cause', async () => {
      const { proxy, direct } = await proxiedServer();
      const rule = proxy.inject(SECRET_PATH, 'reset');
      await direct.post(t.path, t.object('p', {})).finally(rule.remove);
      expect((await direct.get('/metrics')).text).to.match(
        /platform_default_failures_total\{cause="unreachable"\} [1-9]/,
      );
    });
  });

  describe('after create', () => {
    let item;
    beforeEach(async () => {
      await t.create('p', { cluster: 'k' });
      await t.cluster.setPlatformValues(workerImage('b.example'));
      item = `${t.path}/p`;
    });
    const apply = (spec) => t.api.patch(`${item}?fieldManager=ci`, t.object('p', spec), APPLY_PATCH);

    const harmless = {
      'a PUT that leaves them out': () => t.api.put(item, t.object('p', { cluster: 'k' })),
      'a PUT with nulls': () =>
        t.api.put(item, t.object('p', { cluster: 'k', osImage: null, talos: { imageFactoryURL: null } })),
      'a PUT of what was read': async () => t.api.put(item, await t.api.must('get', item)),
      'a merge patch with nulls': () => t.api.patch(item, { spec: { osImage: null, talos: null } }),
      'a JSON patch that removes their parent': () =>
        t.api.patch(item, [{ op: 'remove', path: '/spec/talos' }], JSON_PATCH),
      'a JSON patch to null': () =>
        t.api.patch(item, [{ op: 'replace', path: '/spec/osImage', value: null }], JSON_PATCH),
      'an apply with nulls': () => apply({ cluster: 'k', osImage: null }),
      'an apply that names them and then does not': async () => {
        answer(await apply({ cluster: 'k', ...filledFrom('a.example') }), 200);
        return apply({ cluster: 'k' });
      },
    };
    for (const [title, write] of Object.entries(harmless)) {
      it(`neither removes nor refreshes them on ${title}`, async () => {
        const { metadata, status } = answer(await write(), 200);
        expect(await t.values('p')).to.deep.equal({ cluster: 'k', ...filledFrom('a.example') });
        expect([metadata.generation, status.platformDefaults]).to.deep.equal([1, ALL]);
      });
    }

    it('keeps them when the whole spec goes', async () => {
      answer(await t.api.patch(item, { spec: null }), 200);
      expect(await t.values('p')).to.deep.equal(filledFrom('a.example'));
    });

    it('lets an apply opt out with an empty value, and then drop its own value', async () => {
      expect(answer(await apply({ osImage: {} }), 200).status.platformDefaults).to.deep.equal(ALL.slice(1));
      expect((await t.values('p')).osImage).to.deep.equal({});
      answer(await apply({}), 200);
      expect(await t.values('p')).not.to.have.property('osImage');
    });

    it('stores the schema default when the caller sets one to that', async () => {
      const talos = { imageFactoryURL: 'https://factory.talos.dev' };
      answer(await t.api.patch(item, { spec: { talos } }), 200);
      expect((await t.values('p')).talos).to.include(talos);
    });

    it('keeps an empty record apart from a missing one', async () => {
      const mine = { osImage: { mine: {} }, talos: { imageFactoryURL: 'u', installerRepository: 'r' } };
      expect(answer(await t.api.put(item, t.object('p', mine)), 200).status).not.to.have.property('platformDefaults');
      answer(await t.api.put(item, t.object('p', {})), 200);
      expect(await t.values('p')).to.deep.equal({});
    });

    for (const record of [null, '{not json', '[1]']) {
      it(`counts every value that a rule can fill, if the record is ${record}`, async () => {
        await t.api.must('patch', `${t.releases}/kubernetes-nodes-p`, {
          metadata: { annotations: { [RECORD]: record } },
        });
        const before = await t.release('p');
        expect(
          answer(await t.api.put(item, t.object('p', { cluster: 'k' })), 200).status.platformDefaults,
        ).to.deep.equal(ALL);
        expect(await t.release('p')).to.deep.equal(before);
      });
    }

    it('refuses to lose one to a parent of another type, even when validation only warns', async () => {
      const hook = t.cluster.as('hook', ['system:masters', 'system:serviceaccounts:cozy-system']);
      expect(answer(await hook.patch(item, { spec: { talos: 'text' } }), 422).message).to.include('platform default');
    });
  });

  it('never fills a pool that was written as a HelmRelease', async () => {
    await t.api.must(
      'post',
      t.releases,
      foreignRelease('kubernetes-nodes-p', {}, { labels: identity('KubernetesNodes', 'p') }),
    );
    answer(await t.api.patch(`${t.path}/p`, { spec: { maxReplicas: 3 } }), 200);
    expect(await t.values('p')).to.deep.equal({ maxReplicas: 3 });
  });
});
