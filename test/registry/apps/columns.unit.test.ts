import { readdirSync, readFileSync } from 'node:fs';
import { expect } from 'chai';
import fc from 'fast-check';
import { load } from 'js-yaml';
import { parseJsonPath } from '../../../apis/meta/json-path.js';
import { PRINTER_COLUMNS, SELECTABLE_FIELDS } from '../../../registry/apps/definitions/definition.js';
import { parsePrinterColumns } from '../../../registry/apps/definitions/printer-columns.js';
import { DefinitionResolver } from '../../../registry/apps/definitions/resolver.js';
import { fluxStatus } from '../../../registry/apps/status/flux.js';
import { applicationState } from '../../../registry/apps/status/state.js';
import { forAll } from '../../apis/samples.js';
import { definition } from '../../support/objects.js';
import { RELEASE_FLAGS } from './release-flags.js';

const resolve = (source: object) => new DefinitionResolver(RELEASE_FLAGS).resolve([source as any]);

describe('JSONPath', () => {
  it('finds a value by its keys and indexes, whatever the keys hold', () => {
    const key = fc.oneof(fc.string({ minLength: 1 }), fc.constantFrom('__proto__', '*', 'a.b'));
    forAll(fc.array(fc.oneof(key, fc.nat(3)), { maxLength: 5 }), (steps: (string | number)[]) => {
      const value = steps.reduceRight<any>(
        (inner, step) => (typeof step === 'number' ? [...Array(step).fill(null), inner] : { [step]: inner }),
        'leaf',
      );
      const text = steps.map((step) => (typeof step === 'number' ? `[${step}]` : `.${step.replace(/\W/g, '\\$&')}`));
      expect(parseJsonPath(text.join(''))(value)).to.eql(['leaf']);
    });
  });

  it('either refuses a text by name, or can look for it in any value', () => {
    const token = fc.constantFrom(...'. .. a * [ ] [?( )] @ == < " \' 0 -1 : , \\'.split(' '));
    forAll(fc.tuple(fc.array(token, { maxLength: 10 }), fc.jsonValue()), ([tokens, value]: [string[], any]) => {
      let find;
      try {
        find = parseJsonPath(tokens.join(''));
      } catch (error: any) {
        return void expect(error.message).to.match(/^cannot read .* as JSONPath$/);
      }
      expect(find(value)).not.to.include(undefined);
    });
  });
});

describe("a definition's columns and fields", () => {
  const counts = Object.fromEntries([...'abcdefghi'].map((key) => [key, { type: 'integer' }]));
  const schema = { type: 'object', properties: { ...counts, ratio: { type: 'number' } } };
  const column = (changes: object) => [{ name: 'A', type: 'string', jsonPath: '.spec.a', ...changes }];
  const fields = (...paths: string[]) => paths.map((jsonPath) => ({ jsonPath }));

  for (const [key, value, problem] of [
    [PRINTER_COLUMNS, {}, 'must be a JSON list'],
    [PRINTER_COLUMNS, column({ name: '' }), 'entry 1: name must be'],
    [PRINTER_COLUMNS, column({ type: 'constructor' }), 'type must be one of'],
    [PRINTER_COLUMNS, column({ format: 'name' }), 'format must be one of'],
    [PRINTER_COLUMNS, column({ priority: '1' }), 'priority must be an integer'],
    [PRINTER_COLUMNS, column({ JSONPath: '.a' }), 'unknown key "JSONPath"'],
    [PRINTER_COLUMNS, column({ jsonPath: '{.spec.a}' }), 'must start with a dot'],
    [PRINTER_COLUMNS, column({ jsonPath: '.spec.a[0' }), 'cannot read "[0"'],
    [PRINTER_COLUMNS, column({ jsonPath: '.spec.a[?(@.b=1)]' }), 'cannot read "="'],
    [SELECTABLE_FIELDS, fields('.metadata.name'), 'within .spec or .status'],
    [SELECTABLE_FIELDS, fields('.status.conditions[0].type'), 'must be a dotted path'],
    [SELECTABLE_FIELDS, fields('.status.version', '.spec.z'), 'entry 2: the schema does not declare .spec.z'],
    [SELECTABLE_FIELDS, fields('.spec.ratio'), 'must be a string, an integer or a boolean'],
    [SELECTABLE_FIELDS, fields('.spec.a', '.spec.a'), '.spec.a is listed twice'],
    [SELECTABLE_FIELDS, fields(...Object.keys(counts).map((name) => `.spec.${name}`)), 'the limit is 8'],
  ] as const) {
    it(`leave the kind writable, and report: ${problem}`, () => {
      const { served, problems } = resolve(definition('Widget', schema, { [key]: JSON.stringify(value) }));
      expect(served[0]).to.deep.include({ errors: [], printerColumns: [], selectableFields: [] });
      expect(problems.map(({ reason }) => reason)).to.eql(['Flawed']);
      expect(problems[0].message).to.include(`${key}: `).and.include(problem);
    });
  }

  it('are readable in every example', () => {
    const folder = new URL('../../../examples/columns/', import.meta.url);
    for (const file of readdirSync(folder)) {
      const { annotations } = (load(readFileSync(new URL(file, folder), 'utf8')) as any).metadata;
      expect(parsePrinterColumns(annotations[PRINTER_COLUMNS]), file).not.to.be.empty;
    }
  });
});

describe("an application's state", () => {
  const stateOf = ({ generation = 1, suspend = false, deleted = false, ready }: any) => {
    const metadata = { generation, deletionTimestamp: deleted ? '2001-01-01T00:00:00Z' : undefined };
    const conditions = ready && [{ type: 'Ready', status: ready[0], reason: ready[1], message: ready[2] }];
    const status = fluxStatus({ metadata, spec: { suspend }, status: ready && { observedGeneration: 1, conditions } });
    return Object.values(applicationState({ metadata, status }));
  };
  const installed = ['True', 'InstallSucceeded', 'done'];
  const failed = ['False', 'InstallFailed', 'no room'];

  it("is Flux's Ready condition", () => {
    for (const ready of [installed, failed, ['Unknown', 'Progressing', 'installing']])
      expect(stateOf({ ready })).to.eql(ready);
  });

  it('is waiting until Flux has seen the present spec', () => {
    for (const release of [{}, { generation: 2, ready: installed }]) {
      expect(stateOf(release)).to.eql(['Unknown', 'Pending', 'Waiting for Flux']);
    }
  });

  it('is suspended or terminating, with the failure that matters', () => {
    expect(stateOf({ suspend: true, ready: installed })).to.eql(['Unknown', 'Suspended', 'Suspended']);
    expect(stateOf({ suspend: true, ready: failed })).to.eql(['False', 'Suspended', 'Suspended: no room']);
    expect(stateOf({ suspend: true, deleted: true, ready: failed })).to.eql(['False', 'Terminating', 'Terminating']);
    const ready = ['False', 'UninstallFailed', 'a hook failed'];
    expect(stateOf({ deleted: true, ready })).to.eql(['False', 'Terminating', 'Terminating: a hook failed']);
  });
});
