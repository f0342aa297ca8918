import { entriesOf, getPath, objectAt, type Json, type JsonObject } from '../../../apis/meta/json.js';
import { memberSchema, type Schema } from '../../../apis/meta/schema.js';

export interface SpecWrite {
  schema: Schema;
  /** The name of the HelmRelease. */
  release: string;
  spec: JsonObject;
  /** Absent on create. */
  previous?: JsonObject;
}

const NODE_POOL_KEYS = ['nodeGroups', 'nodeHealthCheck', 'maxNodeProvisionTime'];

const LEGACY_PRESETS = new Map([
  ['nano', 't1.nano'],
  ['micro', 't1.micro'],
  ['small', 't1.small'],
  ['medium', 'c1.small'],
  ['large', 'c1.medium'],
  ['xlarge', 'c1.large'],
  ['2xlarge', 'c1.xlarge'],
]);

/** Older charts still honour these fields, so one counts as retired only if the schema lacks or deprecates it. */
function isRetired(parent: Schema | undefined, key: string): boolean {
  if (!parent?.properties) return false;
  const declared = memberSchema(parent, key);
  return !declared || declared['deprecated'] === true || /^\W*deprecated/i.test(declared.description ?? '');
}

function passwordsAreRetired(schema: Schema): boolean {
  const user = memberSchema(schema, 'users')?.additionalProperties;
  return typeof user === 'object' && isRetired({ properties: {}, ...user }, 'password');
}

export function kubernetesWarnings({ schema, spec }: SpecWrite): string[] {
  return NODE_POOL_KEYS.filter((key) => spec[key] !== undefined && isRetired(schema, key)).map(
    (key) => `spec.${key} is ignored: worker pools are KubernetesNodes applications of their own`,
  );
}

function passwordWarnings({ schema, spec, release }: SpecWrite, reservedUser: string): string[] {
  if (!passwordsAreRetired(schema)) return [];
  return entriesOf(objectAt(spec, 'users'))
    .filter(([name, user]) => name !== reservedUser && getPath(user, ['password']) !== undefined)
    .map(
      ([name]) =>
        `spec.users[${JSON.stringify(name)}].password is ignored: read the generated one from Secret ${release}-credentials`,
    )
    .sort();
}

export function postgresWarnings(change: SpecWrite): string[] {
  const warnings = passwordWarnings(change, 'postgres');
  if (getPath(change.spec, ['users', 'postgres']) !== undefined) {
    warnings.push('spec.users["postgres"] is reserved: the release will not render until it is removed');
  }
  return warnings;
}

export function mariaDbWarnings(change: SpecWrite): string[] {
  const warnings = passwordWarnings(change, 'root');
  // A chart that takes passwords takes root's too.
  if (getPath(change.spec, ['users', 'root']) !== undefined && passwordsAreRetired(change.schema)) {
    warnings.push('spec.users["root"] has no effect: the chart manages root');
  }
  if (!change.previous) return warnings;
  const before = nameClashes(change.previous);
  for (const [name, sources] of nameClashes(change.spec)) {
    if (!before.has(name)) warnings.push(`${sources.join(' and ')} give the same ${name}, since "_" becomes "-"`);
  }
  return warnings;
}

/** The MariaDB chart names one object after each user, database and grant. */
function nameClashes(spec: JsonObject): Map<string, string[]> {
  const sources = new Map<string, Set<string>>();
  const add = (what: string, name: string, source: string): void => {
    const key = `${what} name ${JSON.stringify(name.replaceAll('_', '-'))}`;
    sources.set(key, (sources.get(key) ?? new Set<string>()).add(source));
  };
  for (const [user] of entriesOf(objectAt(spec, 'users'))) add('user', user, `spec.users[${JSON.stringify(user)}]`);
  for (const [name, database] of entriesOf(objectAt(spec, 'databases'))) {
    const path = `spec.databases[${JSON.stringify(name)}]`;
    add('database', name, path);
    for (const user of ['admin', 'readonly'].flatMap((role) => getPath(database, ['roles', role]))) {
      if (typeof user === 'string') add('grant', `${name}-${user}`, `user ${JSON.stringify(user)} of ${path}`);
    }
  }
  return new Map([...sources].filter(([, all]) => all.size > 1).map(([name, all]) => [name, [...all].sort()]));
}

/** Where a spec names a resource preset by its old name. */
export function legacyPresets(value: Json | undefined, path = 'spec'): { path: string; successor: string }[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => legacyPresets(item, `${path}[${index}]`));
  return entriesOf(objectAt(value)).flatMap(([key, member]) => {
    if (typeof member === 'object') return legacyPresets(member, `${path}.${key}`);
    const successor = key === 'resourcesPreset' && typeof member === 'string' && LEGACY_PRESETS.get(member);
    return successor ? [{ path: `${path}.${key}`, successor }] : [];
  });
}
