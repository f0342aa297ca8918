import { pathToFileURL } from 'node:url';
import { isObject, type Json, type JsonObject } from '../../apis/meta/json.js';
import type { ApiClient } from '../../controlplane/api-client.js';
import type { Replica, ReplicaOptions } from '../../controlplane/replica.js';
import { packageFile } from '../../controlplane/system/package-files.js';

/** How to start the built program `main` so that `readMetrics` can read it. */
export function serverCommand(main: string): ReplicaOptions['command'] {
  const preload = pathToFileURL(packageFile('hack/compatibility/metric-labels.js')).href;
  return [process.execPath, '--import', preload, main, 'serve'];
}

export type Metric = { name: string; type: string; labels: string[]; help: string };

/** The metrics that a server has declared. Node's own are left out, since they vary with the platform. */
export async function readMetrics({ admin }: Replica): Promise<Metric[]> {
  const { text } = await admin.get('/metrics');
  const comment = (key: string, name: string): string =>
    new RegExp(`^# ${key} ${name} (.*)`, 'm').exec(text)?.[1] ?? '';
  return [...text.matchAll(/^# LABELS (?!nodejs_|process_)(\S+) (.*)/gm)].map(([, name = '', labels = '']) => ({
    name,
    type: comment('TYPE', name),
    labels: labels.split(',').filter(Boolean),
    help: comment('HELP', name),
  }));
}

/** One line for each metric, with its type and labels. */
export async function describeMetrics(server: Replica): Promise<string[]> {
  const metrics = await readMetrics(server);
  return metrics.map(({ name, labels, type }) => `${name}{${labels.toSorted().join()}} ${type}`).sort();
}

type Discovery = { groups: { versions: { groupVersion: string }[] }[] };
type ApiResource = Record<'name' | 'singularName' | 'kind', string> &
  Partial<Record<'verbs' | 'shortNames' | 'categories', string[]>> & { namespaced: boolean };

/** One line for each fact about a route: who gets which answer, what discovery says, and what OpenAPI declares. */
export async function describeRoutes({ admin, anonymous }: Replica): Promise<string[]> {
  const { groups } = await admin.must<Discovery>('get', '/apis');
  const versions = groups.flatMap((group) => group.versions.map(({ groupVersion }) => groupVersion));
  const checks = (await admin.get('/readyz?verbose')).text.matchAll(/^\[\+\](\S+)/gm);
  const paths = [
    ...['/healthz', '/livez', '/readyz', '/version', '/metrics', '/apis', '/openapi/v2', '/openapi/v3'],
    ...[...checks].map(([, name]) => `/readyz/${name}`),
    ...versions.flatMap((version) => [`/apis/${version.split('/')[0]}`, `/apis/${version}`]),
  ];
  const lines = await Promise.all([
    ...paths.map(async (path) => {
      const [{ code, headers }, refused] = await Promise.all([admin.get(path), anonymous.get(path)]);
      return `GET ${path}: ${code} ${headers['content-type']?.split(';')[0]}, and ${refused.code} to anonymous`;
    }),
    ...versions.flatMap((version) => [describeResources(admin, version), describeOpenApi(admin, version)]),
  ]);
  return lines.flat();
}

async function describeResources(client: ApiClient, version: string): Promise<string[]> {
  const { resources } = await client.must<{ resources: ApiResource[] }>('get', `/apis/${version}`);
  return resources.flatMap(({ name, singularName, kind, namespaced, verbs = [], shortNames = [], categories = [] }) => [
    `${version} ${name}: ${kind}, ${singularName}, ${namespaced ? 'namespaced' : 'cluster-scoped'}`,
    ...verbs.map((verb) => `${version} ${name}: verb ${verb}`),
    ...shortNames.map((short) => `${version} ${name}: short name ${short}`),
    ...categories.map((category) => `${version} ${name}: category ${category}`),
  ]);
}

type OpenApi = { paths: Record<string, Record<string, { operationId?: string }>>; components: { schemas: JsonObject } };

/** A generated client names its methods after the operations' IDs, and its types and fields after the schemas. */
async function describeOpenApi(client: ApiClient, version: string): Promise<string[]> {
  const { paths, components } = await client.must<OpenApi>('get', `/openapi/v3/apis/${version}`);
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).flatMap(([method, { operationId }]) =>
      operationId ? [`${method.toUpperCase()} ${path}: ${operationId}`] : [],
    ),
  );
  const own = Object.entries(components.schemas).filter(([name]) => !name.startsWith('io.k8s.'));
  return [...operations, ...own.flatMap(([name, schema]) => fieldsOf(name, schema))];
}

function fieldsOf(path: string, schema: Json | undefined): string[] {
  if (!isObject(schema)) return [];
  const properties = isObject(schema.properties) ? Object.entries(schema.properties) : [];
  return [
    ...properties.flatMap(([key, property]) => [`field ${path}.${key}`, ...fieldsOf(`${path}.${key}`, property)]),
    ...fieldsOf(`${path}[]`, schema.items ?? schema.additionalProperties),
  ];
}
