import { expect } from 'chai';
import { isManagedElsewhere, releaseNames } from '../../../apis/apps/release.js';

describe('a HelmRelease', () => {
  it("may lack its kind's prefix, unless its name would then read as another", () => {
    expect(releaseNames('shop', 'postgres-')).to.deep.equal(['postgres-shop', 'shop']);
    expect(releaseNames('postgres-shop', 'postgres-')).to.deep.equal(['postgres-postgres-shop']);
    expect(releaseNames('shop', '')).to.deep.equal(['shop']);
    expect(releaseNames('db', 'db')).to.deep.equal(['dbdb', 'db']);
  });

  describe("with Flux's labels", () => {
    const [NAME, NAMESPACE] = ['helm.toolkit.fluxcd.io/name', 'helm.toolkit.fluxcd.io/namespace'];
    const isManaged = (labels) => isManagedElsewhere({ metadata: { name: 'copy', namespace: 'shop', labels } });

    it('is managed by the release that they name', () => {
      expect(isManaged({ [NAME]: 'parent' })).to.equal(true);
      expect(isManaged({ [NAME]: 'parent', [NAMESPACE]: 'shop' })).to.equal(true);
      expect(isManaged({ [NAME]: 'copy', [NAMESPACE]: 'platform' })).to.equal(true);
    });

    it("is not if they name itself, as after Cozystack's restore", () => {
      expect(isManaged({ [NAME]: 'copy' })).to.equal(false);
      expect(isManaged({ [NAME]: 'copy', [NAMESPACE]: 'shop' })).to.equal(false);
    });
  });
});
