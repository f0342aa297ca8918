import { expect } from 'chai';
import { filledFrom, workerImage } from '../registry/apps/fixture.js';
import { kustomizationIn } from './kustomization.js';
import { fluxTenant } from './tenant.js';

export type Pools = Awaited<ReturnType<typeof poolsInGit>>;

/** A namespace for worker pools with a Kustomization, on a platform whose image is at `host`. */
export async function poolsInGit(host: string) {
  const t = await fluxTenant('KubernetesNodes', 'kubernetesnodeses', 'kubernetes-nodes-');
  const git = kustomizationIn(t);
  const setImage = (host: string) => t.cluster.setPlatformValues(workerImage(host));
  await setImage(host);

  return {
    ...t,
    ...{ git, setImage },

    /** The pool is stored and installed with that image, and its values are still the platform's. */
    async expectImage(host: string, name = 'a') {
      const expected = filledFrom(host);
      expect(await t.values(name), `what ${name} stores`).to.deep.include(expected);
      expect(await t.installed(name), `what ${name} runs`).to.deep.include(expected);
      const { status } = await t.api.must('get', `${t.path}/${name}`);
      expect(status.platformDefaults).to.eql(['osImage', 'talos.imageFactoryURL', 'talos.installerRepository']);
    },
  };
}
