import { APPS_GROUP, APPS_VERSION } from '../../apis/apps/release.js';
import { getPath, isObject, type Json, type JsonObject } from '../../apis/meta/json.js';
import { readManifests, type Manifest, type ManifestObject } from '../../controlplane/manifests.js';
import { BUILTIN_DEFINITIONS, BUILTIN_SAMPLES } from './builtin-catalog.js';
import { twinCrd } from './twin-crd.js';

/** The kind that is listed, written and watched. Writes change its `spec.replicas`. */
export const MAIN_KIND = 'Postgres';

/** The kind whose `spec.nodeGroups` a row of the tenants part fills. It needs no sample. */
export const CLUSTER_KIND = 'Kubernetes';

export interface Kind {
  kind: string;
  plural: string;
  singular: string;
  openAPISchema: string;
  prefix: string;
}

export interface SampleApplication {
  kind: Kind;
  spec: JsonObject;
}

export interface Catalog {
  /** What to install before the servers start. */
  manifests: Manifest[];
  kinds: Kind[];
  samples: SampleApplication[];
}

/** Reads definitions and sample applications from the folders. Where they have none, the built-in ones are used. */
export function readCatalog(folders: string[]): Catalog {
  const given = folders.flatMap((folder) => readManifests(folder));
  const isSample = ({ object }: Manifest): boolean => object.apiVersion === `${APPS_GROUP}/${APPS_VERSION}`;
  const isDefinition = ({ object }: Manifest): boolean => object.kind === 'ApplicationDefinition';
  const manifests = given.filter((manifest) => !isSample(manifest));
  const defined = manifests.filter(isDefinition).map(({ object }) => kindOf(object).kind);
  const isNeeded = (kind: string): boolean =>
    defined.length === 0 || (kind === CLUSTER_KIND && !defined.includes(kind));
  manifests.push(
    ...BUILTIN_DEFINITIONS.filter((object) => isNeeded(kindOf(object).kind)).map((object) => ({ object })),
  );

  const kinds = manifests.filter(isDefinition).map(({ object }) => kindOf(object));
  const sources = given.some(isSample) ? given.filter(isSample).map(({ object }) => object) : BUILTIN_SAMPLES;
  const samples = sources.map((source) => {
    const kind = kinds.find((one) => one.kind === source.kind);
    if (!kind) throw new Error(`there is a sample ${source.kind}, but no definition of that kind`);
    return { kind, spec: (source.spec ?? {}) as JsonObject };
  });
  if (!samples.some(({ kind }) => kind.kind === MAIN_KIND)) throw new Error(`the samples must include a ${MAIN_KIND}`);
  return { manifests, kinds, samples };
}

function kindOf({ spec }: ManifestObject): Kind {
  const { application, release } = spec as { application: Omit<Kind, 'prefix'>; release: { prefix: string } };
  return { ...application, prefix: release.prefix };
}

/** The CRD that a kind is compared with. It has the same columns, so that its Tables cost the same. */
export function crdFor(kind: Kind): ManifestObject {
  return twinCrd(kind, JSON.parse(kind.openAPISchema || '{}', fitForCrd) as JsonObject, [
    { name: 'Ready', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
    { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
    { name: 'Version', type: 'string', jsonPath: '.status.version' },
  ]);
}

/**
 * A CRD has no place for Cozystack's own keywords, and refuses a default such as `{}` that lacks a required field,
 * even if that field has a default too. Such a field is always there, so nothing is lost by not requiring it.
 */
function fitForCrd(key: string, node: Json): Json | undefined {
  if (key.startsWith('x-cozystack-')) return undefined;
  if (!isObject(node) || !Array.isArray(node.required)) return node;
  const lacksDefault = (name: string): boolean => getPath(node, ['properties', name, 'default']) === undefined;
  return { ...node, required: (node.required as string[]).filter(lacksDefault) };
}
