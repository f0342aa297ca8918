import { expect } from 'chai';
import { checkTypes } from '../../../diagnostics/doctor/checks/types.js';
import { testCluster } from '../../support/cluster.js';

describe("doctor's check of types", () => {
  it('fails on a Kubernetes without ValidatingAdmissionPolicy v1, and names the version that is needed', async () => {
    const cluster = await testCluster();
    const proxy = await cluster.faultProxy();
    const resources = [{ name: 'validatingwebhookconfigurations', kind: 'ValidatingWebhookConfiguration' }];
    proxy.inject('/apis/admissionregistration.k8s.io/v1', { code: 200, body: { resources } });
    const context = { server: cluster.hostClient({ via: proxy }), features: { groups: [] } };
    const [result, ...others] = await checkTypes({ ...context, signal: new AbortController().signal } as any);
    expect(others).to.deep.equal([]);
    expect(result).to.include({
      status: 'failed',
      subject: 'validatingadmissionpolicies.admissionregistration.k8s.io',
    });
    expect(result.cure).to.contain('Kubernetes 1.30 or later');
  });
});
