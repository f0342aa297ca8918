import { getPath, isObject, type Json, type JsonObject } from '../../apis/meta/json.js';
import { readManifests, type Manifest, type ManifestObject } from '../../controlplane/manifests.js';
import { OWN_DEFINITIONS, OWN_SAMPLES } from './own-catalog.js';

export const APPS_GROUP = 'apps.cozystack.io';
export const CRD_GROUP = 'native.example.com';
export const VERSION = 'v1alpha1';

/** The kind that is listed, written and watched. Writes change its `spec.replicas`. */
export const MAIN_KIND = 'Postgres';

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
  samples: SampleApplication[];
}

/** Our own definitions and samples stand in where the folders have none. */
export function readCatalog(folders: string[]): Catalog {
  const given = folders.flatMap((folder) => readManifests(folder));
  const isSample = ({ object }: Manifest): boolean => object.apiVersion === `${APPS_GROUP}/${VERSION}`;
  const isDefinition = ({ object }: Manifest): boolean => object.kind === 'ApplicationDefinition';
  const manifests = given.filter((manifest) => !isSample(manifest));
  if (!manifests.some(isDefinition)) manifests.push(...OWN_DEFINITIONS.map((object) => ({ object })));

  const kinds = manifests.filter(isDefinition).map(({ object }) => kindOf(object));
  const sources = given.some(isSample) ? given.filter(isSample).map(({ object }) => object) : OWN_SAMPLES;
  const samples = sources.map((source) => {
    const kind = kinds.find((one) => one.kind === source.kind);
    if (!kind) throw new Error(`there is a sample ${source.kind}, but no definition of that kind`);
    return { kind, spec: (source.spec ?? {}) as JsonObject };
  });
  if (!samples.some(({ kind }) => kind.kind === MAIN_KIND)) throw new Error(`the samples must include a ${MAIN_KIND}`);
  return { manifests, samples };
}

function kindOf({ spec }: ManifestObject): Kind {
  const { application, release } = spec as { application: Omit<Kind, 'prefix'>; release: { prefix: string } };
  return { ...application, prefix: release.prefix };
}

/** A CRD with the kind's schema and columns. */
export function nativeCrd({ kind, plural, singular, openAPISchema }: Kind): ManifestObject {
  const free = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  const spec = { ...(JSON.parse(openAPISchema || '{}', fitForCrd) as JsonObject), ...free };
  const version = {
    name: VERSION,
    served: true,
    storage: true,
    subresources: { status: {} },
    schema: { openAPIV3Schema: { type: 'object', properties: { spec, status: free } } },
    additionalPrinterColumns: [
      { name: 'Ready', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
      { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
      { name: 'Version', type: 'string', jsonPath: '.status.version' },
    ],
  };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${CRD_GROUP}` },
    spec: { group: CRD_GROUP, scope: 'Namespaced', names: { kind, plural, singular }, versions: [version] },
  };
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
