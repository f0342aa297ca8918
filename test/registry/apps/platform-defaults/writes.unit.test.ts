import { expect } from 'chai';
import { HostUnreachable } from '../../../../client/errors.js';
import { definition, ownDefinition } from '../../../support/objects.js';
import { platformValues } from '../../../support/platform-values.js';
import { failureOf, offlineKind } from '../offline-kind.js';

const URL = 'talos.imageFactoryURL';
const PUBLIC = 'https://factory.talos.dev';
const factory = (imageFactoryURL) => ({ talos: { imageFactoryURL } });
const offering = (url) => platformValues({ 'worker-image': { 'factory-url': url } });

describe("which values of a write are the platform's", () => {
  let pool;
  beforeEach(() => {
    pool = offlineKind(ownDefinition('kubernetes-nodes'), { applicationDefaults: false });
    pool.values = offering('old');
  });
  const pathsOf = async (write) => (await write).status.platformDefaults ?? [];

  describe('on create', () => {
    it("takes today's value for the platform's, unless its rule does not apply", async () => {
      expect(await pathsOf(pool.create({ substrate: 'proxmox', ...factory('old') }, {}, true))).to.eql([]);
      expect(await pathsOf(pool.create(factory('mine'), {}, true))).to.eql([]);
      expect(await pathsOf(pool.create(factory('old')))).to.eql([URL]);
      expect(pool.warnings).to.eql([]);
    });

    it('gives a form that repeats a dry run the same platform defaults', async () => {
      const rules = [
        { path: 'a', value: 1, when: '!has(spec.b)' },
        { path: 'b', value: [{}], when: '!has(spec.a)' },
      ];
      const b = { type: 'array', items: { type: 'object', properties: { on: { default: true } } } };
      const annotations = { 'apps.cozystack.io/create-defaults': JSON.stringify(rules) };
      const kind = offlineKind(definition('Box', { type: 'object', properties: { a: {}, b } }, annotations));
      const { spec } = await kind.create({}, {}, true);
      expect(spec).to.eql({ a: 1, b: [{ on: true }] });
      expect(await pathsOf(kind.create(spec))).to.eql(['a', 'b']);
      expect(await kind.states()).to.eql({ a: 'current', b: 'current' });
    });

    it('does not fail for the condition of a rule whose field the caller has set', async () => {
      const rules = JSON.stringify([{ path: 'a', value: 1, when: 'spec.absent' }]);
      const kind = offlineKind(definition('Box', '', { 'apps.cozystack.io/create-defaults': rules }));
      expect(await pathsOf(kind.create({ a: 1 }))).to.eql([]);
    });

    it("warns of the schema's default where the platform has another", async () => {
      await pool.create({ talos: { imageFactoryURL: PUBLIC, installerRepository: 'factory.talos.dev/installer' } });
      expect(pool.warnings).to.eql([
        `spec.${URL} is set to the schema's default, but the platform has another; leave it out to get that`,
      ]);
    });

    for (const verb of ['create', 'apply']) {
      it(`keeps the defaults of an export, by ${verb}`, async () => {
        const status = { platformDefaults: [URL, 'osImage', 'roles.0', 7, '', '__proto__'] };
        expect(await pathsOf(pool[verb](factory('older'), { status }))).to.eql([URL]);
        await pool[verb === 'apply' ? verb : 'put']({});
        expect([await pool.stored(), await pool.states()]).to.eql([factory('older'), { [URL]: 'changed' }]);
      });
    }

    it('lists no restored path within another', async () => {
      const status = { platformDefaults: ['extra.a.b', 'extra', 'extra.a'] };
      expect(await pathsOf(pool.create({ extra: { a: { b: 1 } } }, { status }))).to.eql(['extra', URL]);
    });

    it("answers 422 to an export's bad value, and to too many paths", async () => {
      expect(await failureOf(pool.create(factory(7), { status: { platformDefaults: [URL] } }))).to.include({
        code: 422,
      });
      const { code, message } = await failureOf(
        pool.create({}, { status: { platformDefaults: Array(257).fill('a') } }),
      );
      expect([code, await pool.release()]).to.eql([422, undefined]);
      expect(message).to.include('status.platformDefaults: Too many: 257');
      const deep = await failureOf(pool.create({}, { status: { platformDefaults: [`${'a.'.repeat(20)}a`] } }));
      expect(deep.message).to.include('at most 20 keys');
    });
  });

  describe('on update', () => {
    const WRITES = {
      'a merge patch': (spec) => pool.patch({ spec }),
      'a JSON patch': (spec) => pool.patch([{ op: 'replace', path: '/spec', value: spec }], 'json'),
      'a PUT': (spec) => pool.put(spec),
      'an apply': (spec) => pool.apply(spec),
    };
    for (const [title, write] of Object.entries(WRITES)) {
      it(`takes today's value in ${title} for the platform's, and keeps it`, async () => {
        await pool.create({});
        pool.values = offering('new');
        expect(await pathsOf(write(factory('new')))).to.eql([URL]);
        await pool.apply({});
        await pool.put({});
        expect(await pool.stored()).to.eql(factory('new'));
      });
    }

    it('ignores the paths that its status lists', async () => {
      await pool.create(factory('mine'));
      const status = { platformDefaults: [URL] };
      expect(await pathsOf(pool.put(factory('mine'), { status }))).to.eql([]);
      expect(await pathsOf(pool.apply(factory('mine'), { status }))).to.eql([]);
      expect(await pathsOf(pool.patch({ status }))).to.eql([]);
    });

    it('reads the Secret only if a path with a rule changes', async () => {
      await pool.create({});
      await pool.put({ maxReplicas: 4 });
      expect(pool.reads).to.equal(1);
    });

    for (const [title, values] of [
      ['read', new HostUnreachable('GET', 'reset', false)],
      ['parsed', platformValues({ 'worker-image': [] })],
    ]) {
      it(`takes the value for the caller's, with a Warning, if the Secret cannot be ${title}`, async () => {
        await pool.create({});
        pool.values = values;
        expect(await pathsOf(pool.patch({ spec: factory('new') }))).to.eql([]);
        expect(pool.warnings.join()).to.include(`the change of spec.${URL} counts as your own choice`);
      });
    }

    it("warns when it removes the caller's own value, and fills nothing", async () => {
      await pool.create({ talos: { imageFactoryURL: 'mine', installerRepository: 'mine' } });
      await pool.put({});
      expect(await pool.stored()).to.eql({});
      expect(pool.warnings).to.have.length(1);
      expect(pool.warnings[0]).to.include(`spec.${URL} is removed`);
    });

    it('follows application-defaults.yaml too, and keeps a list that was only read', async () => {
      const kind = offlineKind(ownDefinition('postgres'));
      kind.values = platformValues({}, { postgreses: { size: '20Gi', databases: [{ name: 'app' }] } });
      const { spec, metadata } = await kind.create({ size: '1Gi' });
      await kind.patch({ metadata: { labels: { a: 'b' } } });
      expect(kind.reads).to.equal(1);
      const edited = kind.put({ ...spec, size: '20Gi' }, { metadata: { name: 'a', uid: metadata.uid } });
      expect(await pathsOf(edited)).to.eql(['databases', 'size']);
      expect(await kind.stored()).to.eql({ size: '20Gi', databases: [{ name: 'app' }] });
    });
  });
});
