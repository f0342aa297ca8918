import { randomBytes } from 'node:crypto';
import type { JsonObject } from '../../apis/meta/json.js';
import { timestamp } from '../../apis/meta/types.js';
import type { ApiClient } from '../../controlplane/api-client.js';
import { releasePath, type Application } from './application.js';

const CHART_VERSION = '1.4.2+5d41402abc4b';
const INSTALLED = ['Secret', 'Service', 'ConfigMap', 'ServiceAccount', 'Role', 'RoleBinding'];

export function randomDigest(): string {
  return `sha256:${randomBytes(32).toString('hex')}`;
}

/** Writes the finalizer and the status that helm-controller leaves after an install and one upgrade. */
export async function reconcile(admin: ApiClient, application: Application): Promise<void> {
  const path = releasePath(application);
  const manager = '?fieldManager=helm-controller';
  await admin.must('patch', `${path}${manager}`, { metadata: { finalizers: ['finalizers.fluxcd.io'] } });
  await admin.must('patch', `${path}/status${manager}`, { status: statusOf(application) });
}

function statusOf({ kind, namespace, name: applicationName }: Application): JsonObject {
  const name = `${kind.prefix}${applicationName}`;
  const time = timestamp();
  const message = `Helm upgrade succeeded for release ${namespace}/${name}.v2 with chart ${kind.singular}@${CHART_VERSION}`;
  const condition = { status: 'True', reason: 'UpgradeSucceeded', message, lastTransitionTime: time };
  const snapshot = { name, namespace, chartName: kind.singular, chartVersion: CHART_VERSION, appVersion: '1.0.0' };
  return {
    observedGeneration: 1,
    conditions: ['Ready', 'Released'].map((type) => ({ type, observedGeneration: 1, ...condition })),
    history: ['deployed', 'superseded'].map((status, age) => ({
      ...snapshot,
      status,
      version: 2 - age,
      digest: randomDigest(),
      configDigest: randomDigest(),
      firstDeployed: time,
      lastDeployed: time,
    })),
    inventory: { entries: INSTALLED.map((installed) => ({ id: `${namespace}_${name}__${installed}`, v: 'v1' })) },
    lastAttemptedConfigDigest: randomDigest(),
    lastAttemptedGeneration: 1,
    lastAttemptedReleaseAction: 'upgrade',
    lastAttemptedReleaseActionDuration: '4.18s',
    lastAttemptedRevision: CHART_VERSION,
    storageNamespace: namespace,
  };
}
