import { expect } from 'chai';
import { foreignRelease, identity, kindIn } from '../registry/apps/fixture.js';
import { until } from '../support/until.js';
import { GATE_GROUP } from './crds.js';
import { fluxPlatform } from './platform.js';

export const PATIENCE_SECONDS = 90;

/** What every release of the namespace gets through `valuesFrom`. */
export const NAMESPACE_VALUES = { _namespace: { host: 'shop.example.com' } };

export type Tenant = Awaited<ReturnType<typeof fluxTenant>>;

/** A fresh namespace under Flux, with helpers for its application `a`. */
export async function fluxTenant(kind = 'Database', plural = 'databases', prefix = 'database-') {
  const { cluster, publish } = await fluxPlatform();
  const t = await kindIn(kind, plural, prefix);
  const { api, namespace } = t;
  const [item, stored] = [`${t.path}/a`, `${t.releases}/${prefix}a`];
  const secrets = `/api/v1/namespaces/${namespace}/secrets`;
  const workloadOf = (name: string) => `/api/v1/namespaces/${namespace}/configmaps/${prefix}${name}`;
  const gate = (name: string) => `/apis/${GATE_GROUP}/v1/namespaces/${namespace}/gates/${name}`;
  const argsOf = (command: string) => ['-n', namespace, ...command.split(' ')];
  const kubectl = (command: string, input?: string | object) => cluster.kubectl(argsOf(command), input);
  const mustKubectl = (command: string, input?: string | object) => cluster.mustKubectl(argsOf(command), input);

  /** Waits until the object at `path` is in that state, and returns it. */
  const when = (state: string, path: string, holds: (object: any) => unknown = () => true) =>
    until(
      state,
      async () => {
        const object = await api.must('get', path);
        if (!holds(object)) throw new Error(`its status is ${JSON.stringify(object.status)}`);
        return object;
      },
      PATIENCE_SECONDS,
    );

  const addValuesSecret = () =>
    api.must('post', secrets, {
      metadata: { name: 'cozystack-values' },
      stringData: { 'values.yaml': JSON.stringify(NAMESPACE_VALUES) },
    });
  await addValuesSecret();

  return {
    ...t,
    ...{ publish, item, stored, secrets, workload: workloadOf('a'), kubectl, mustKubectl, when, addValuesSecret },
    read: () => api.must('get', item),
    edit: (spec: object) => api.must('patch', item, { spec }),
    setSuspend: (suspend: boolean) => api.must('patch', stored, { spec: { suspend } }),
    whenReady: (name = 'a') =>
      mustKubectl(`wait --for=condition=Ready --timeout=${PATIENCE_SECONDS}s ${plural}/${name}`),
    whenGone: (path: string) =>
      until(`${path} to go`, async () => (await api.get(path)).code === 404, PATIENCE_SECONDS),
    whenAtGate: (name: string) => when('Helm to reach the gate', gate(name)),
    openGate: (name: string) => api.must('patch', `${gate(name)}/status`, { status: { observedGeneration: 1 } }),

    /** The values that the running workload was rendered with, less the namespace's. */
    async installed(name = 'a') {
      const { _namespace, ...values } = JSON.parse((await api.must('get', workloadOf(name))).data.values);
      expect({ _namespace }).to.deep.equal(NAMESPACE_VALUES);
      return values;
    },

    /** Stores the release directly, as the Go server or a chart would: with none of this server's records. */
    createRelease(values: object, { labels, ...metadata }: any = {}, settings: object = {}) {
      const release = foreignRelease(`${prefix}a`, values, {
        ...metadata,
        labels: { ...identity(kind, 'a'), ...labels },
      });
      const chartRef = { kind: 'ExternalArtifact', name: prefix.slice(0, -1), namespace: 'cozy-system' };
      const valuesFrom = [{ kind: 'Secret', name: 'cozystack-values' }];
      return api.must('post', t.releases, { ...release, spec: { ...release.spec, chartRef, valuesFrom, ...settings } });
    },

    helmRevisions: async () => (await api.must('get', `${secrets}?labelSelector=owner%3Dhelm`)).items.length,

    /** Has Flux go over the object at `path` once more, as its interval would, and returns the object. */
    async reconcile(path = stored) {
      const token = crypto.randomUUID();
      await api.must('patch', path, { metadata: { annotations: { 'reconcile.fluxcd.io/requestedAt': token } } });
      return when('a reconciliation', path, ({ status }) => status.lastHandledReconcileAt === token);
    },
  };
}
