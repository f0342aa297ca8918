import { expect } from 'chai';
import { RECONCILE_ANNOTATIONS } from '../../../apis/helm/types.js';
import { ownDefinition } from '../../support/objects.js';
import { offlineKind } from './offline-kind.js';

describe("a caller's request to Flux", () => {
  for (const key of Object.values(RECONCILE_ANNOTATIONS)) {
    it(`reaches the release when ${key} changes, and only then`, async () => {
      const db = offlineKind(ownDefinition('postgres'));
      const ask = (value) => db.patch({ metadata: { annotations: { [key]: value } } });
      const onRelease = async () => (await db.release()).metadata.annotations[key];
      await db.create({});
      expect([(await ask('one')).metadata.generation, await onRelease()]).to.eql([1, 'one']);

      await db.editRelease((release) => ({
        ...release,
        metadata: { ...release.metadata, annotations: { ...release.metadata.annotations, [key]: 'operator' } },
      }));
      await ask('one');
      await db.patch({ spec: { replicas: 3 } });
      await ask(null);
      expect(await onRelease()).to.equal('operator');
      await ask('two');
      expect(await onRelease()).to.equal('two');
    });
  }

  it('cannot suspend the release, or turn its reconciliation off', async () => {
    const db = offlineKind(ownDefinition('postgres'));
    const key = 'helm.toolkit.fluxcd.io/reconcile';
    await db.create({ suspend: true }, { metadata: { name: 'a', annotations: { [key]: 'disabled' } } });
    const { metadata, spec } = await db.release();
    expect([spec.suspend, metadata.annotations[key]]).to.eql([undefined, undefined]);
  });
});
