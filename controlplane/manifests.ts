import fs from 'node:fs';
import path from 'node:path';
import { decodeYamlDocuments } from '../apis/codec/yaml-codec.js';
import { isObject, type Json, type JsonObject } from '../apis/meta/json.js';
import { messageOf } from '../apis/meta/status.js';
import { APPLY_PATCH, reasonOf, type ApiClient } from './api-client.js';
import { packageFile } from './system/package-files.js';
import { until } from './system/until.js';

export type ManifestObject = JsonObject & {
  apiVersion: string;
  kind: string;
  metadata: JsonObject & { name: string; namespace?: string };
};

export interface Manifest {
  object: ManifestObject;
  /** The file that it came from, for error messages. */
  file?: string;
}

const FIELD_MANAGER = 'cozy-apiserver-dev';

const EXTENSIONS = ['.json', '.yaml', '.yml'];
/** These are installed first, since other objects may need them. */
const FIRST_KINDS = ['CustomResourceDefinition', 'Namespace'];

/** The objects in a JSON or YAML file, or in those of a folder, without its subfolders. */
export function readManifests(location: string): Manifest[] {
  if (!fs.existsSync(location)) throw new Error(`${location}: no such file or folder`);
  if (!fs.statSync(location).isDirectory()) return readFile(location);
  const names = fs
    .readdirSync(location)
    .filter((name) => !name.startsWith('.') && EXTENSIONS.includes(path.extname(name)));
  if (names.length === 0) throw new Error(`${location}: the folder holds no ${EXTENSIONS.join(', ')} files`);
  return names.sort().flatMap((name) => readFile(path.join(location, name)));
}

/** The ApplicationDefinitions in examples/dev/: Postgres, KubernetesNodes and Tenant. */
export function ownDefinitions(): Manifest[] {
  return readManifests(packageFile('examples/dev/definitions'));
}

function readFile(file: string): Manifest[] {
  try {
    return decodeYamlDocuments(fs.readFileSync(file, 'utf8'))
      .flatMap(objectsOf)
      .map((object) => ({ object, file }));
  } catch (cause) {
    throw new Error(`${file}: ${messageOf(cause)}`, { cause });
  }
}

function objectsOf(document: Json): ManifestObject[] {
  if (document === null) return [];
  if (!isObject(document) || typeof document.apiVersion !== 'string' || typeof document.kind !== 'string') {
    throw new Error('not a Kubernetes object: it needs an apiVersion and a kind');
  }
  if (document.kind.endsWith('List') && Array.isArray(document.items)) return document.items.flatMap(objectsOf);
  if (!isObject(document.metadata) || typeof document.metadata.name !== 'string') {
    throw new Error(`a ${document.kind} has no metadata.name`);
  }
  // An export from another cluster carries these, and they would be taken as preconditions here.
  const { uid, resourceVersion, managedFields, ...metadata } = document.metadata;
  return [{ ...document, metadata } as ManifestObject];
}

/** Creates or updates the objects, CRDs first, and waits until those CRDs are served. */
export async function installManifests(client: ApiClient, manifests: Manifest[]): Promise<void> {
  const first = manifests.filter(({ object }) => FIRST_KINDS.includes(object.kind));
  const rest = manifests.filter((manifest) => !first.includes(manifest));
  const discovered: Discovered = new Map();
  for (const batch of [first, rest]) await Promise.all(batch.map((manifest) => install(client, manifest, discovered)));
}

export function installObjects(client: ApiClient, objects: ManifestObject[]): Promise<void> {
  const manifests = objects.map((object) => ({ object }));
  return installManifests(client, manifests);
}

type DiscoveredResource = { name: string; kind: string; namespaced: boolean };
/** The resources of each apiVersion, so that one installation asks for them once. */
type Discovered = Map<string, Promise<DiscoveredResource[]>>;
type CrdSpec = { group: string; names: { plural: string }; versions: { name: string; served: boolean }[] };

async function install(client: ApiClient, { object, file }: Manifest, discovered: Discovered): Promise<void> {
  try {
    const resources = discovered.get(object.apiVersion) ?? discover(client, object.apiVersion);
    discovered.set(object.apiVersion, resources);
    const url = `${urlOf(object, await resources)}?fieldManager=${FIELD_MANAGER}&force=true`;
    const reply = await client.patch<{ spec: CrdSpec }>(url, object, APPLY_PATCH);
    if (reply.code >= 300) throw new Error(reasonOf(reply));
    if (object.kind === 'CustomResourceDefinition') await whenServed(client, reply.body.spec);
  } catch (cause) {
    const what = `cannot install ${object.kind} ${object.metadata.name}: ${messageOf(cause)}`;
    throw new Error(file ? `${file}: ${what}` : what, { cause });
  }
}

function urlOf({ apiVersion, kind, metadata }: ManifestObject, resources: DiscoveredResource[]): string {
  const resource = resources.find((one) => one.kind === kind && !one.name.includes('/'));
  if (!resource) throw new Error(`the cluster serves no ${kind} in ${apiVersion}; is its CRD among the manifests?`);
  const scope = resource.namespaced ? `/namespaces/${encodeURIComponent(metadata.namespace ?? 'default')}` : '';
  return `${rootOf(apiVersion)}${scope}/${resource.name}/${encodeURIComponent(metadata.name)}`;
}

async function discover(client: ApiClient, apiVersion: string): Promise<DiscoveredResource[]> {
  const { code, body } = await client.get<{ resources?: DiscoveredResource[] }>(rootOf(apiVersion));
  return (code === 200 && body.resources) || [];
}

async function whenServed(client: ApiClient, { group, names, versions }: CrdSpec): Promise<void> {
  for (const { name } of versions.filter(({ served }) => served)) {
    await until(`${names.plural}.${group} to be served`, async () => {
      const resources = await discover(client, `${group}/${name}`);
      if (!resources.some((resource) => resource.name === names.plural)) return false;
      return (await client.get(`/apis/${group}/${name}/${names.plural}?limit=1`)).code === 200;
    });
  }
}

function rootOf(apiVersion: string): string {
  return encodeURI(apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`);
}
