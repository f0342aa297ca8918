import { expect } from 'chai';
import { clientConfigFor } from '../../../controllers/critical-resources/client-config.js';

const pem = (body: string) => `-----BEGIN CERTIFICATE-----\n${body}\n-----END CERTIFICATE-----\n`;

function endpoint(certificate: string, stored?: any, caBundle?: string) {
  const spec = { group: 'apps.cozystack.io', service: { namespace: 'cozy-system', name: 'api' }, caBundle };
  const aggregated = [{ metadata: {}, spec }];
  return clientConfigFor({ aggregated, ownGroups: [spec.group], certificatePem: pem(certificate), stored });
}

describe("the webhook's clientConfig", () => {
  it('has a random path, which a new certificate does not change', () => {
    const first = endpoint('AAAA', undefined, 'b2xk');
    expect(endpoint('AAAA').service.path).not.to.equal(first.service.path);
    expect(endpoint('BBBB', first, 'bmV3')).to.eql({ service: first.service, caBundle: 'bmV3' });
  });

  it('does not adopt a path that could be guessed', () => {
    expect(endpoint('AAAA', { service: { path: '/validate' } }).service.path).to.match(/\/[0-9a-f]{64}$/);
  });

  it("settles on every replica's certificate where the APIService has no CA", () => {
    const both = endpoint('BBBB', endpoint('AAAA'));
    expect(Buffer.from(both.caBundle, 'base64').toString()).to.equal(pem('AAAA') + pem('BBBB'));
    for (const certificate of ['AAAA', 'BBBB']) expect(endpoint(certificate, both)).to.eql(both);
  });
});
