import { Ajv } from 'ajv';
import { expect } from 'chai';
import fc from 'fast-check';
import { getPath, numberFrom, stringify } from '../../../apis/meta/json.js';
import { buildV2, buildV3 } from '../../../openapi/publish/documents.js';
import { publishSchema } from '../../../openapi/publish/schema.js';
import { HISTORY_INFO } from '../../../registry/apps/subresources/history-info.js';
import { SCALE_INFO } from '../../../registry/apps/subresources/scale-info.js';
import { OPENAPI_NAMES } from '../../../registry/groups.js';
import { SEEDED } from '../generators.js';
import { junkSchema } from './junk.js';

const PREFIX = 'com.github.cozystack.cozystack.pkg.apis.apps.v1alpha1.';
const BASE = '/apis/apps.cozystack.io/v1alpha1';
const GVK = 'x-kubernetes-group-version-kind';
const PRESERVE = 'x-kubernetes-preserve-unknown-fields';
const verbs = ['create', 'delete', 'deletecollection', 'get', 'list', 'patch', 'update', 'watch'];

function resource(kind, spec: unknown = { type: 'object' }, more = {}): any {
  const schema = { type: 'object', properties: { spec, status: { type: 'object', description: 'How it is.' } } };
  const names = { kind, plural: `${kind.toLowerCase()}s`, singular: kind.toLowerCase() };
  return { group: 'apps.cozystack.io', version: 'v1alpha1', ...names, namespaced: true, verbs, schema, ...more };
}

function documents(...resources) {
  const group = { name: 'apps.cozystack.io', version: 'v1alpha1', resources };
  const [v2, v3] = [buildV2([group], OPENAPI_NAMES), buildV3(group, OPENAPI_NAMES)].map((document) =>
    JSON.parse(stringify(document)),
  );
  return { v2, v3, modelSets: [v2.definitions, v3.components.schemas] };
}

const ownModels = (models) => Object.keys(models).flatMap((name) => name.split(PREFIX).slice(1));
const methods = ({ paths }) => Object.entries(paths).map(([path, item]) => `${path} ${Object.keys(item).sort()}`);

describe('OpenAPI documents', () => {
  it('have a few models for a kind, and say which kind they are', () => {
    const { modelSets } = documents(resource('Foo'));
    expect(modelSets.map((models) => ownModels(models).sort())).to.eql([
      ['Foo', 'FooList', 'FooStatus'],
      ['Foo', 'FooList', 'FooPatch', 'FooStatus'],
    ]);
    for (const models of modelSets) {
      expect(models[`${PREFIX}Foo`].properties).to.have.keys('apiVersion', 'kind', 'metadata', 'spec', 'status');
      expect(Object.values(models).flatMap((model) => model[GVK] ?? [])).to.have.deep.members(
        ['Foo', 'FooList'].map((kind) => ({ group: 'apps.cozystack.io', version: 'v1alpha1', kind })),
      );
    }
  });

  it('have operations for the verbs and the scope of each resource', () => {
    const { v2, v3 } = documents(resource('Foo'), resource('Bar', {}, { namespaced: false, verbs: ['get', 'list'] }));
    for (const document of [v2, v3]) {
      expect(methods(document)).to.have.members([
        `${BASE}/bars get`,
        `${BASE}/bars/{name} get`,
        `${BASE}/foos get`,
        `${BASE}/namespaces/{namespace}/foos delete,get,post`,
        `${BASE}/namespaces/{namespace}/foos/{name} delete,get,patch,put`,
      ]);
    }
  });

  it('offer field validation on the server, and no strategic merge patch', () => {
    const { v2, v3 } = documents(resource('Foo'));
    for (const document of [v2, v3]) {
      const { patch } = document.paths[`${BASE}/namespaces/{namespace}/foos/{name}`];
      expect(patch[GVK]).to.include({ kind: 'Foo' });
      expect(patch.parameters.find(({ name }) => name === 'fieldValidation')).to.include({ in: 'query' });
      expect(stringify(patch)).to.contain('apply-patch+yaml').and.not.contain('strategic');
    }
  });

  it('are the same bytes in any order, and get a new version with any change', () => {
    const { v2, v3 } = documents(resource('A'), resource('B'));
    const swapped = documents(resource('B'), resource('A'));
    expect(stringify([swapped.v2, swapped.v3])).to.equal(stringify([v2, v3]));
    expect(v2.info.version).to.match(/^0\.1-[\da-f]{16}$/);
    expect(documents(resource('A'), resource('B', { default: 1 })).v2.info.version).to.not.equal(v2.info.version);
  });

  it("let kinds keep their names beside another kind's list and status, and leave unsafe names out", () => {
    const { modelSets } = documents(...['Foo', 'FooList', 'FooStatus', 'A/B'].map((kind) => resource(kind)));
    for (const models of modelSets) {
      const kinds = Object.values(models).flatMap((model) => model[GVK]?.[0].kind ?? []);
      expect(kinds).to.have.members(['Foo', 'FooList', 'FooListList', 'FooStatus', 'FooStatusList']);
      expect(models[`${PREFIX}FooList`].properties).to.have.property('spec');
      expect(stringify(models[`${PREFIX}Foo`].properties.status)).to.contain(`${PREFIX}Foo_Status`);
    }
  });

  it('hold nothing that breaks a client, whatever the definition says', () => {
    const ajv = new Ajv();
    const property = fc.property(junkSchema, (spec) => {
      const { modelSets } = documents(resource('Foo', spec));
      for (const [index, models] of modelSets.entries()) {
        expect(stringify(models)).to.not.match(/[\u007f-\u009f\ufffe\uffff]|\\ud[89a-f]|"([^"]{1000,}|<<)":/);
        for (const model of Object.values(models)) checkNode(model, models, index === 0);
      }
    });

    function checkNode(node, models, isV2) {
      const { properties = {}, additionalProperties, items, allOf, anyOf, oneOf, not, $ref, ...own } = node;
      // JSON Schema's meta-schema knows the right type of each keyword, but for these two flags.
      const { exclusiveMinimum = true, exclusiveMaximum = true, enum: choices = [], ...common } = own;
      expect(ajv.validateSchema(common), stringify(common)).to.equal(true);
      expect([true, false]).to.include.members([exclusiveMinimum, exclusiveMaximum]);
      expect(node).to.not.eql({});
      expect(choices).to.be.an('array');
      expect(node.type ?? 'any').to.be.oneOf(['any', 'array', 'boolean', 'integer', 'number', 'object', 'string']);
      if (node.type === 'array') expect(items).to.be.an('object');
      if ($ref) expect([node.type, $ref.split('/').at(-1) in models]).to.eql([undefined, true]);
      if (isV2) expect(node).to.not.have.any.keys('allOf', 'anyOf', 'oneOf', 'not', 'nullable');
      if (isV2 && node.properties) expect([node.type, additionalProperties]).to.eql(['object', undefined]);
      expect(additionalProperties).not.to.be.a('boolean');
      const children = [...Object.values(properties), additionalProperties, items, not, allOf, anyOf, oneOf].flat();
      for (const child of children.filter((one) => one !== undefined)) {
        expect(child).to.be.an('object').that.does.not.have.property(GVK);
        checkNode(child, models, isV2);
      }
    }
    fc.assert(property, { ...SEEDED, numRuns: SEEDED.numRuns / 4 });
  });
});

describe('OpenAPI v3, for generated clients', () => {
  const follow = (document, { $ref }) => getPath(document, $ref.split('/').slice(1)) as any;
  const ONE = `${BASE}/namespaces/{namespace}/foos/{name}`;
  const patchModel = (v3, path, type) => follow(v3, v3.paths[path].patch.requestBody.content[type].schema);
  const MERGE = 'application/merge-patch+json';

  it('gives every operation a Status for its errors, and every write a 422', () => {
    const { v3 } = documents(resource('Foo', {}, { subresources: [SCALE_INFO, HISTORY_INFO] }));
    const operations = Object.values<any>(v3.paths).flatMap((item) => Object.entries<any>(item));
    expect(operations).to.have.length(13);
    for (const [method, { responses }] of operations) {
      for (const code of method === 'get' ? ['401', 'default'] : ['401', '422', 'default']) {
        const status = follow(v3, follow(v3, responses[code]).content['application/json'].schema);
        expect(status.properties).to.include.keys('code', 'reason', 'message', 'details');
      }
    }
  });

  it('describes a merge patch: nothing required and nulls allowed, except within a list', () => {
    const name = { type: 'string', description: 'Its name.' };
    const item = {
      type: 'object',
      required: ['name', 'on'],
      properties: { name, on: { type: 'boolean', default: true } },
    };
    const properties = {
      version: { type: 'string', enum: ['a'], default: 'a' },
      size: { 'x-kubernetes-int-or-string': true },
      free: { type: 'object', [PRESERVE]: true },
      map: { type: 'object', additionalProperties: item },
      list: { type: 'array', items: item },
    };
    const { v3 } = documents(resource('Foo', { type: 'object', required: ['size'], properties }));
    const model = patchModel(v3, ONE, MERGE);
    const orNull = (type, more = {}) => ({ type, nullable: true, ...more });
    expect(model.properties).to.have.keys('apiVersion', 'kind', 'metadata', 'spec');
    expect(model.properties.spec).to.eql(
      orNull('object', {
        properties: {
          version: orNull('string', { enum: ['a', null] }),
          size: { anyOf: [{ type: 'integer' }, { type: 'string' }], nullable: true },
          free: orNull('object', { additionalProperties: { nullable: true } }),
          map: orNull('object', {
            additionalProperties: orNull('object', { properties: { name: orNull('string'), on: orNull('boolean') } }),
          }),
          list: orNull('array', {
            items: {
              type: 'object',
              required: ['name'],
              properties: { name: { type: 'string' }, on: { type: 'boolean' } },
            },
          }),
        },
      }),
    );
    expect(follow(v3, model.properties.metadata).properties.labels.additionalProperties).to.eql(orNull('string'));
  });

  it("describes a subresource's patches by its own kind, and keeps clear of a kind named like a patch", () => {
    const { v3 } = documents(resource('Foo', {}, { subresources: [SCALE_INFO] }), resource('FooPatch'));
    expect(patchModel(v3, `${ONE}/scale`, MERGE).properties.spec.properties).to.have.keys('replicas');
    expect(patchModel(v3, `${ONE}/scale`, 'application/json-patch+json').items.required).to.eql(['op', 'path']);
    expect(patchModel(v3, ONE, MERGE)).to.equal(v3.components.schemas[`${PREFIX}Foo_Patch`]);
    expect(v3.components.schemas[`${PREFIX}FooPatch`][GVK][0]).to.include({ kind: 'FooPatch' });
  });
});

describe('publishSchema', () => {
  const free = { [PRESERVE]: true };
  const text = { type: 'string' };
  const intOrString = { anyOf: [{ type: 'integer' }, text], 'x-kubernetes-int-or-string': true };
  const intOrStringInV2 = { ...text, format: 'int-or-string', 'x-kubernetes-int-or-string': true };
  const hints = { 'x-cozystack-options': { source: 'gpu' }, 'x-kubernetes-validations': [{ rule: 'self == oldSelf' }] };
  const open = { type: 'object', properties: { a: text }, ...free };
  const optional = { type: 'object', required: ['a'], properties: { a: { ...text, nullable: true } } };
  const untyped = { properties: { a: text } };
  const textOrObject = { ...untyped, anyOf: [text, { type: 'object' }] };
  const withConfig = { type: 'object', properties: { config: free } };
  const withConfigAndDefault = { type: 'object', properties: { config: free, a: { ...text, default: 'a' } } };
  const listOf = (items) => ({ type: 'array', items });

  for (const [node, v3, v2 = v3] of [
    [
      { ...text, ...hints, default: 'a', enum: ['a'] },
      { ...text, ...hints, default: 'a', enum: ['a'] },
    ],
    [{ additionalProperties: true }, { type: 'object', ...free }, free],
    [{ type: 'object', additionalProperties: false }, { type: 'object' }],
    [intOrString, intOrString, intOrStringInV2],
    [{ 'x-kubernetes-int-or-string': true }, { 'x-kubernetes-int-or-string': true }, intOrStringInV2],
    [open, open],
    [{ ...open, nullable: true }, { ...open, nullable: true }, open],
    [{ ...open, properties: {} }, { ...open, properties: {} }, free],
    [{ ...open, additionalProperties: text }, { ...open, additionalProperties: text }, open],
    [untyped, untyped, { ...untyped, type: 'object' }],
    [textOrObject, textOrObject, free],
    [listOf(open), listOf(open)],
    [listOf(withConfig), listOf(withConfig), free],
    [listOf(listOf({ type: 'object' })), listOf(listOf({ type: 'object' })), free],
    [listOf(withConfigAndDefault), listOf(withConfigAndDefault)],
    [{ title: 'a\nb', default: ['\n a'] }, { title: 'a\nb', default: ['\n a'] }, { title: 'a\nb' }],
    [optional, optional, { type: 'object', properties: { a: text } }],
    [{ type: 'array' }, { type: 'array', items: free }, free],
    [{ type: 'array', items: [text], 'x-kubernetes-list-type': 'map' }, { type: 'array', items: free }, free],
    [{ $ref: '#/nowhere', type: ['string'], default: null, minimum: '1', id: 'x', [GVK]: [] }, free],
    [{ maxLength: numberFrom('1.0'), maximum: numberFrom('1e999') }, { maxLength: 1 }],
    [{ description: 'a\u007fb 🙂' }, { description: 'a\ufffdb 🙂' }],
  ] as any) {
    it(`publishes ${stringify(node).slice(0, 90)}`, () => {
      expect([publishSchema(node, 'v3'), publishSchema(node, 'v2')]).to.eql([v3, v2]);
    });
  }

  it('adds the fields that an embedded resource has without declaring them', () => {
    const embedded = { type: 'object', 'x-kubernetes-embedded-resource': true };
    const kind = { ...text, enum: ['Job'] };
    for (const dialect of ['v2', 'v3'] as const) {
      const { properties } = publishSchema({ ...embedded, properties: { kind, spec: open } }, dialect);
      expect(properties).to.have.keys('apiVersion', 'kind', 'metadata', 'spec');
      expect(properties.kind).to.eql(kind);
      expect(properties.metadata).to.include(free);
      expect(publishSchema({ ...embedded, ...free }, dialect)).not.to.have.property('properties');
    }
  });
});
