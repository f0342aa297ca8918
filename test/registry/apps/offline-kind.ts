import { parseDefinition } from '../../../registry/apps/definitions/definition.js';
import { PlatformValues } from '../../../registry/apps/platform-defaults/values.js';
import { standaloneStore } from '../../../registry/apps/standalone.js';
import { MemoryStorage } from '../../../registry/generic/storage/memory.js';
import { RELEASE_FLAGS } from './release-flags.js';

/** The real store of one kind, on memory, with one application named `a`. `values` is the Secret, or a read's error. */
export function offlineKind(source: any, { applicationDefaults = true, ...policy } = {}) {
  const definition = parseDefinition(source, RELEASE_FLAGS);
  const storage = new MemoryStorage<any>();
  const store = standaloneStore(definition, {
    storage,
    async readValues() {
      kind.reads++;
      if (kind.values instanceof Error) throw kind.values;
      return kind.values;
    },
    policy: { specValidation: 'enforce', specValidationExemptGroups: [], applicationDefaults, ...policy },
  });
  const encoded = (value) => ({ bytes: Buffer.from(JSON.stringify(value)), format: 'json' });
  const options = (fieldManager = 'test', dryRun = false) => ({
    dryRun,
    fieldManager,
    fieldValidation: 'Warn',
    stated: {},
  });
  const object = (spec, rest = {}) => ({ metadata: { name: 'a' }, spec, ...rest });

  async function send(call): Promise<any> {
    kind.warnings = [];
    const context = {
      user: { username: 'ann', groups: ['system:authenticated'] },
      namespace: 'tenant-a',
      signal: new AbortController().signal,
      warn: (text) => void kind.warnings.push(text),
      annotate() {},
      async authorize() {},
    };
    return (await store.write(context, { name: 'a', ...call })).item.object();
  }

  const kind = {
    values: new PlatformValues() as PlatformValues | Error,
    reads: 0,
    /** Of the last write. */
    warnings: [] as string[],
    storage,
    release: () => storage.get('tenant-a', `${definition.prefix}a`),
    stored: async () => (await kind.release()).spec.values,
    create: (spec?, rest?, dryRun = false) =>
      send({ verb: 'create', body: encoded(object(spec, rest)), options: options('test', dryRun) }),
    put: (spec, rest?) => send({ verb: 'update', body: encoded(object(spec, rest)), options: options() }),
    patch: (patch, type = 'merge') => send({ verb: 'patch', type, body: encoded(patch), options: options() }),
    apply: (spec, { manager = 'gitops', dryRun = false, ...rest } = {}) =>
      send({ verb: 'patch', type: 'apply', body: encoded(object(spec, rest)), options: options(manager, dryRun) }),
    defaults: () => send({ verb: 'subresource', subresource: 'defaults' }),
    refresh: (body = {}) =>
      send({
        verb: 'subresource',
        subresource: 'defaults',
        write: { verb: 'create', body: encoded(body), options: options() },
      }),
    history: async () => (await send({ verb: 'subresource', subresource: 'history' })).revisions,
    restore: (revision) =>
      send({
        verb: 'subresource',
        subresource: 'history',
        write: { verb: 'create', body: encoded({ revision }), options: options() },
      }),
    /** Changes the release as another writer would. */
    editRelease: async (change) => storage.update(change(await kind.release()), { dryRun: false } as any),
    /** Each field's state, by its path. */
    states: async () => Object.fromEntries((await kind.defaults()).fields.map(({ path, state }) => [path, state])),
  };
  return kind;
}

export const failureOf = (call: Promise<unknown>): Promise<any> =>
  call.then(
    () => Promise.reject(new Error('the call succeeded')),
    (error) => error,
  );
