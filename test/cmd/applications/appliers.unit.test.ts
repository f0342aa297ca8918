import { expect } from 'chai';
import { applierOf } from '../../../cmd/applications/appliers.js';

const flux = (group: string) => ({
  [`${group}.toolkit.fluxcd.io/name`]: 'apps',
  [`${group}.toolkit.fluxcd.io/namespace`]: 'shop',
});
const owner = (operation: string, field: string) => [{ manager: 'tofu', operation, fieldsV1: { [field]: {} } }];

describe('who would put an undone change back', () => {
  const cases: [object, string | undefined][] = [
    [{ labels: flux('kustomize'), managedFields: owner('Apply', 'f:spec') }, 'the Flux Kustomization shop/apps'],
    [{ labels: flux('helm') }, 'the Flux HelmRelease shop/apps'],
    [{ annotations: { 'argocd.argoproj.io/tracking-id': 'x' } }, 'Argo CD'],
    [{ annotations: { 'kubectl.kubernetes.io/last-applied-configuration': '{}' } }, 'kubectl apply'],
    [{ managedFields: owner('Apply', 'f:spec') }, 'the field manager tofu'],
    [{ managedFields: [...owner('Apply', 'f:metadata'), ...owner('Update', 'f:spec')] }, undefined],
  ];
  for (const [metadata, applier] of cases)
    it(`is ${applier ?? 'nobody'}`, () => expect(applierOf({ metadata })).to.equal(applier));
});
