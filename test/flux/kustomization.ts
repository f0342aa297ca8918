import { expect } from 'chai';
import { conditionOf } from '../support/readiness.js';
import { KUSTOMIZE_GROUP } from './crds.js';
import type { Tenant } from './tenant.js';

/** A Kustomization with `prune` and `wait` in the tenant's namespace, and the repository that it follows. */
export function kustomizationIn(t: Tenant) {
  const { api, namespace } = t;
  const collection = `/apis/${KUSTOMIZE_GROUP}/v1/namespaces/${namespace}/kustomizations`;
  const path = `${collection}/apps`;
  const spec = {
    sourceRef: { kind: 'ExternalArtifact', name: 'repository' },
    targetNamespace: namespace,
    interval: '1h',
    // The shortest that kustomize-controller allows.
    timeout: '30s',
    prune: true,
    wait: true,
  };
  let created: Promise<unknown> | undefined;

  /** Makes these the repository's manifests. Returns the Kustomization's Ready condition for that revision. */
  async function push(...manifests: (object | string)[]) {
    const texts = manifests.map((manifest) => (typeof manifest === 'string' ? manifest : JSON.stringify(manifest)));
    const revision = await t.publish(namespace, 'repository', { 'apps.yaml': texts.join('\n---\n') });
    await (created ??= api.must('post', collection, {
      apiVersion: `${KUSTOMIZE_GROUP}/v1`,
      kind: 'Kustomization',
      metadata: { name: 'apps' },
      spec,
    }));
    const finished = await t.when('the Kustomization', path, (object) => {
      const { lastAppliedRevision, lastAttemptedRevision } = object.status;
      const failed = lastAttemptedRevision === revision && conditionOf(object, 'Ready')?.status === 'False';
      return lastAppliedRevision === revision || failed;
    });
    return conditionOf(finished, 'Ready');
  }

  async function mustPush(...manifests: (object | string)[]) {
    const ready = await push(...manifests);
    expect(ready.status, ready.message).to.equal('True');
  }

  /** How many applies the server has answered, apart from dry runs. */
  async function applies() {
    const { text } = await (await t.cluster.server()).admin.get('/metrics');
    const counts = [...text.matchAll(/^apiserver_request_total\{verb="APPLY",.*dry_run="",.*\} (\d+)$/gm)];
    return counts.reduce((sum, [, count]) => sum + Number(count), 0);
  }

  /** Has Flux go over the manifests once more, and expects it to find nothing to apply. */
  async function expectSettled() {
    const before = await applies();
    expect(before, 'the applies so far').to.be.above(0);
    expect(conditionOf(await t.reconcile(path), 'Ready')).to.include({ status: 'True' });
    expect(await applies(), 'the applies after one more round').to.equal(before);
  }

  return { path, push, mustPush, expectSettled };
}
