// Creates, edits and deletes a Postgres with a typed client. docs/writing-a-client.md says how to run it.
import createClient from 'openapi-fetch';
import type { components, paths } from './api.js';

type Status = components['schemas']['io.k8s.apimachinery.pkg.apis.meta.v1.Status'];
type JsonPatch = components['schemas']['JSONPatch'];

const { API_SERVER, TOKEN, NAMESPACE } = process.env;
if (!API_SERVER || !TOKEN || !NAMESPACE) throw new Error('Set API_SERVER, TOKEN and NAMESPACE.');

const client = createClient<paths>({ baseUrl: API_SERVER, headers: { Authorization: `Bearer ${TOKEN}` } });

const ALL = '/apis/apps.cozystack.io/v1alpha1/namespaces/{namespace}/postgreses';
const ONE = `${ALL}/{name}` as const;
// openapi-fetch sends application/json unless told otherwise, and that is no type of patch.
const MERGE_PATCH = { 'Content-Type': 'application/merge-patch+json' };
const JSON_PATCH = { 'Content-Type': 'application/json-patch+json' };

const [namespace, name] = [NAMESPACE, 'typed-example'];
const params = { path: { namespace, name } };

/** The answer's object, or else an exception with the server's message. */
function must<T>({ data, error, response }: { data?: T; error?: Status; response: Response }): T {
  if (data !== undefined) return data;
  // A proxy on the way may answer with something other than a Status.
  throw new Error(`${response.status}: ${error?.message ?? response.statusText}`);
}

const created = must(
  await client.POST(ALL, {
    params: { path: { namespace } },
    body: { metadata: { name, labels: { stage: 'trial' } }, spec: { replicas: 1 } },
  }),
);
console.log(`created ${created.metadata?.name}: replicas ${created.spec?.replicas}`);

// A 422 has a cause for each bad field, which a form can show beside its input.
const { error } = await client.PATCH(ONE, { params, headers: MERGE_PATCH, body: { spec: { size: 'plenty' } } });
for (const cause of error?.details?.causes ?? []) console.log(`refused with ${error?.code}: ${cause.field}`);

// A merge patch names only what changes, and a null removes a field.
const merged = must(
  await client.PATCH(ONE, {
    params,
    headers: MERGE_PATCH,
    body: { metadata: { labels: { stage: null } }, spec: { replicas: 3 } },
  }),
);
console.log(`merged: replicas ${merged.spec?.replicas}, stage ${merged.metadata?.labels?.stage ?? 'removed'}`);

// A JSON patch can make its change depend on the present value. Without `satisfies`, any list would compile.
const patched = must(
  await client.PATCH(ONE, {
    params,
    headers: JSON_PATCH,
    body: [
      { op: 'test', path: '/spec/replicas', value: 3 },
      { op: 'replace', path: '/spec/replicas', value: 2 },
    ] satisfies JsonPatch,
  }),
);
console.log(`patched: replicas ${patched.spec?.replicas}`);

must(await client.DELETE(ONE, { params }));
console.log(`deleted ${name}`);
