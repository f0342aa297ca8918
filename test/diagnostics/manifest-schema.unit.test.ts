import { Ajv } from 'ajv';
import { expect } from 'chai';
import fc from 'fast-check';
import { stringify } from '../../apis/meta/json.js';
import { StatusError } from '../../apis/meta/status.js';
import { manifestSchema } from '../../diagnostics/manifest-schema.js';
import { CREATE_DEFAULTS, parseDefinition } from '../../registry/apps/definitions/definition.js';
import { SEEDED } from '../openapi/generators.js';
import { exactSchema, looseSchema, specFor } from '../openapi/publish/constrained-schemas.js';
import { offlineKind } from '../registry/apps/offline-kind.js';
import { RELEASE_FLAGS } from '../registry/apps/release-flags.js';
import { application, definition, ownDefinition } from '../support/objects.js';

// Unknown keywords and formats are errors, and so is a schema that the meta-schema of draft 7 refuses.
const ajv = new Ajv({ strict: false, strictSchema: true, allowMatchingProperties: true, code: { optimize: false } });

const parse = (source) => parseDefinition(source, RELEASE_FLAGS);
const compile = (parsed, options = {}) => ajv.compile(JSON.parse(stringify(manifestSchema(parsed, options))));
const widget = (spec?, metadata?) => JSON.parse(stringify(application('Widget', 'a', spec, metadata)));
const object = (properties, more = {}) => ({ type: 'object', properties, ...more });
const text = { type: 'string' };

/** What the server's own write pipeline makes of a create. */
async function create(kind, manifest) {
  try {
    await kind.create(manifest.spec, manifest, true);
  } catch (error) {
    if (!(error instanceof StatusError)) throw error;
    return { accepted: false, clean: false };
  }
  return { accepted: true, clean: !kind.warnings.some((warning) => warning.startsWith('unknown field')) };
}

describe('manifestSchema', () => {
  /** Gives the verdicts of the server and of both schemas, for random definitions and specs. */
  async function compare(schemas, rules, check) {
    const cases = schemas.chain((schema) =>
      fc.tuple(fc.constant(schema), rules, fc.array(specFor(schema), { minLength: 12, maxLength: 12 })),
    );
    const seen = { accepted: 0, refused: 0, warned: 0 };
    const property = fc.asyncProperty(cases, async ([schema, rules, specs]) => {
      const parsed = parse(definition('Widget', schema, { [CREATE_DEFAULTS]: JSON.stringify(rules) }));
      expect(parsed.errors).to.eql([]);
      const kind = offlineKind(parsed.source);
      const [plain, strict] = [false, true].map((strict) => {
        // The rest is the same in every run, and would take most of the time to compile.
        const { required, properties } = JSON.parse(stringify(manifestSchema(parsed, { strict })));
        return ajv.compile({ required, properties: { spec: properties.spec } });
      });
      for (const manifest of specs.map((spec) => widget(spec))) {
        const server = await create(kind, manifest);
        // The schema may refuse a null that the server drops with a Warning.
        if (server.accepted && kind.warnings.some((warning) => warning.includes('left empty'))) continue;
        seen[server.clean ? 'accepted' : server.accepted ? 'warned' : 'refused']++;
        check(server, { accepted: plain(manifest), clean: strict(manifest) }, stringify(manifest.spec));
      }
    });
    await fc.assert(property, { ...SEEDED, numRuns: SEEDED.numRuns / 8 });
    expect(Math.min(...Object.values(seen)), stringify(seen)).to.be.above(5);
  }

  it('accepts whatever the server accepts', async () => {
    const rule = fc.record({ path: fc.constantFrom('a', 'b', 'a.b', 'c.a'), value: fc.constantFrom(1, 'x') });
    await compare(looseSchema, fc.array(rule, { maxLength: 1 }), (server, schema, spec) => {
      if (server.accepted) expect(schema.accepted, spec).to.equal(true);
      if (server.clean) expect(schema.clean, `strictly, ${spec}`).to.equal(true);
    });
  });

  it("gives the server's very verdict on types, enums, bounds, required fields and unknown keys", async () => {
    await compare(exactSchema, fc.constant([]), (server, schema, spec) => expect(schema, spec).to.eql(server));
  });

  const named = definition('Widget', { 'x-cozystack-name': { minLength: 3, maxLength: 8, pattern: '^db' } });
  for (const [source, good, bad] of [
    [definition('Widget'), ['a', 'a-1', 'a'.repeat(46)], ['', 'A', '1a', 'a.b', 'a-', 'a'.repeat(47), 7, null]],
    [named, ['db1', 'db-12345'], ['db', 'db-123456', 'cache']],
    [ownDefinition('tenant'), ['team1'], ['team-1']],
  ]) {
    it(`judges names such as ${good[0]} as the server does`, async () => {
      const parsed = parse(source);
      const validate = compile(parsed);
      for (const name of [...good, ...bad]) {
        const manifest = application(parsed.kind, name, {});
        const verdicts = [validate(manifest), (await create(offlineKind(parsed.source), manifest)).accepted];
        expect(verdicts, String(name)).to.eql([good.includes(name), good.includes(name)]);
      }
    });
  }

  it('accepts a generated name, and an export with its status and owners of fields', async () => {
    const parsed = parse(definition('Widget', object({ a: text })));
    const validate = compile(parsed, { strict: true });
    const managedFields = [{ manager: 'a', operation: 'Apply', fieldsType: 'FieldsV1', fieldsV1: { 'f:spec': {} } }];
    const metadata = { uid: 'u', generation: 2, creationTimestamp: null, labels: { a: null }, managedFields };
    const status = { conditions: [{ type: 'Ready', status: 'True' }], ofALaterVersion: 1 };
    for (const manifest of [
      widget({}, { name: undefined, generateName: 'db-' }),
      widget(null, { name: '', generateName: 'db-' }),
      { ...widget({ a: 'x' }, metadata), appVersion: '1', status },
    ]) {
      expect(validate(manifest), stringify(validate.errors)).to.equal(true);
      expect(await create(offlineKind(parsed.source), manifest)).to.include({ clean: true });
    }
  });

  it('refuses another kind, metadata of a wrong type and, if strict, unknown keys outside the spec', () => {
    const parsed = parse(definition('Widget'));
    const [plain, strict] = [compile(parsed), compile(parsed, { strict: true })];
    const wrong = [{ ...widget(), kind: 'Gadget' }, widget({}, { labels: { a: 1 } }), widget([])];
    expect(wrong.map((one) => plain(one))).to.eql([false, false, false]);
    for (const manifest of [{ ...widget(), specs: {} }, widget({}, { label: {} })]) {
      expect([plain(manifest), strict(manifest)]).to.eql([true, false]);
    }
  });

  it('asks for no field that the platform fills, and knows those that its rules read', () => {
    const parsed = parse(definition('Widget', object({ size: text }, { required: ['size'] })));
    expect([compile(parsed)(widget()), compile(parsed, { platformPaths: ['size'] })(widget())]).to.eql([false, true]);
    const pool = compile(parse(definition('KubernetesNodes', object({ size: text }))), { strict: true });
    const spec = { substrate: 'proxmox', osImage: { builtin: {} }, talos: { imageFactoryURL: 'x' } };
    expect(pool(application('KubernetesNodes', 'a', spec))).to.equal(true);
    expect(pool(application('KubernetesNodes', 'a', { ...spec, substrates: 1 }))).to.equal(false);
  });

  it('keeps descriptions and defaults, for editors', () => {
    const size = { ...text, description: 'How big.', default: '1Gi' };
    const { properties }: any = manifestSchema(parse(definition('Widget', object({ size }))));
    expect(properties.spec.properties.size).to.eql(size);
    const explained = [...Object.values(properties), properties.metadata.properties.name];
    for (const one of [...explained, properties.status.properties.version]) expect(one.description).to.be.a('string');
  });
});
