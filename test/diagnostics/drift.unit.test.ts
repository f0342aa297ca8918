import { expect } from 'chai';
import { readFlags } from '../../cmd/serve/parse-flags.js';
import { defaultsOf, driftOf } from '../../diagnostics/drift.js';
import { parseDefinition } from '../../registry/apps/definitions/definition.js';
import { ownDefinition } from '../support/objects.js';
import { platformValues } from '../support/platform-values.js';

const URL = 'talos.imageFactoryURL';
const PUBLIC = 'https://factory.talos.dev';
const FACTORY = { 'worker-image': { 'factory-url': 'https://new' } };
const CATALOG = { 'worker-image': { catalog: 'true' } };
const MIRRORS = { mirrors: { 'docker.io': 'local' } };
const factory = (imageFactoryURL: unknown) => ({ talos: { imageFactoryURL } });
const mirrorRule = (overSchemaDefault: boolean) => [
  { path: 'talos.registryMirrors', from: '_cluster.mirrors', overSchemaDefault },
];

type Case = { values?: object; record?: string[]; cluster: object; rules?: object[]; drift?: unknown[] };

const CASES: Record<string, Case> = {
  'a default that is up to date': { values: factory('https://new'), record: [URL], cluster: FACTORY },
  'a default that has changed': {
    ...{ values: factory('https://old'), record: [URL], cluster: FACTORY },
    drift: [URL, 'changed', 'https://old', 'https://new'],
  },
  'a default that the platform has withdrawn': {
    ...{ values: { osImage: { builtin: {} } }, record: ['osImage'], cluster: {} },
    drift: ['osImage', 'changed', { builtin: {} }, null],
  },
  'a pool that never got one': { record: [], cluster: FACTORY, drift: [URL, 'missing', null, 'https://new'] },
  'a null': { values: factory(null), cluster: FACTORY, drift: [URL, 'missing', null, 'https://new'] },
  "a form's schema default": {
    ...{ values: factory(PUBLIC), record: [], cluster: FACTORY },
    drift: [URL, 'schema-default', PUBLIC, 'https://new'],
  },
  "a form's schema default, with no record": {
    ...{ values: factory(PUBLIC), cluster: FACTORY },
    drift: [URL, 'schema-default', PUBLIC, 'https://new'],
  },
  'the schema default where the platform has nothing': { values: factory(PUBLIC), cluster: {} },
  "the owner's own value": { values: factory('https://mine'), record: [], cluster: FACTORY },
  'another value, with no record': {
    ...{ values: factory('https://old'), cluster: FACTORY },
    drift: [URL, 'unrecorded', 'https://old', 'https://new'],
  },
  'an empty string': { values: factory(''), record: [], cluster: FACTORY },
  'an empty object, with no record': { values: { osImage: {} }, cluster: CATALOG },
  'a pool that the rule does not apply to': { values: { substrate: 'proxmox' }, record: [], cluster: FACTORY },
  'an empty schema default': { values: { talos: { registryMirrors: {} } }, cluster: MIRRORS, rules: mirrorRule(false) },
  'an empty schema default that the rule overrides': {
    ...{ values: { talos: { registryMirrors: {} } }, cluster: MIRRORS, rules: mirrorRule(true) },
    drift: ['talos.registryMirrors', 'schema-default', {}, MIRRORS.mirrors],
  },
};

describe('the drift of an application', () => {
  for (const [title, { values, record, cluster, rules = [], drift }] of Object.entries(CASES)) {
    it(`${drift ? 'lists' : 'leaves out'} ${title}`, () => {
      const source = ownDefinition('kubernetes-nodes');
      source.metadata.annotations['apps.cozystack.io/create-defaults'] = JSON.stringify(rules);
      const annotations = record && { 'apps.cozystack.io/platform-defaults': JSON.stringify(record) };
      const release: any = { metadata: { name: 'kubernetes-nodes-a', annotations }, spec: { values } };
      const definition = parseDefinition(source, readFlags({}, {}));
      const found = driftOf(definition, release, defaultsOf(definition, platformValues(cluster), {}));
      expect(found.map(Object.values)).to.deep.equal(drift ? [drift] : []);
    });
  }
});
