import { certify } from '../apiserver/authentication/pki.js';

const CLIENT_AUTH = '1.3.6.1.5.5.7.3.2';
const DAMAGED = '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n';

export interface ServerCase {
  /** What the server holds. */
  pair: { cert: string; key: string };
  bundle: string;
  /** Absent if the server is trusted. */
  refusal?: RegExp;
}

/** Certificates of a server that is called by the DNS name `host`, with the bundle that its caller has. */
export function serverCases(host: string): Record<string, () => Promise<ServerCase>> {
  const past = { to: Date.now() - 5000 };
  const chain = async (leafOptions = {}, middleOptions = {}) => {
    const root = await certify('root', { ca: true });
    const middle = await certify('middle', { ca: true, issuer: root, ...middleOptions });
    return { root, middle, leaf: await certify(host, { issuer: middle, names: [host], ...leafOptions }) };
  };
  const under =
    (anchor: 'root' | 'middle' | 'leaf', refusal?: RegExp, ...options: object[]) =>
    async () => {
      const made = await chain(...options);
      return { pair: made.leaf, bundle: made[anchor].pem, refusal };
    };
  const changed = (change: (made: any) => Partial<ServerCase> | Promise<Partial<ServerCase>>) => async () => {
    const made = await chain();
    return { pair: made.leaf, bundle: made.middle.pem, ...(await change(made)) };
  };
  return {
    'a root': under('root'),
    'an intermediate': under('middle'),
    'the leaf itself': under('leaf'),
    'an intermediate that the server does not send': changed(({ leaf }) => ({ pair: { ...leaf, cert: leaf.pem } })),
    'the leaf of a server that sends its root too': changed(({ leaf, root }) => ({
      pair: { ...leaf, cert: leaf.cert + root.pem },
      bundle: leaf.pem,
    })),
    'a bundle with CRLF and a damaged block': changed(({ middle }) => ({
      bundle: (DAMAGED + middle.pem).replaceAll('\n', '\r\n'),
    })),
    'a wildcard': under('middle', undefined, { names: [host.replace(/^[^.]+/, '*')] }),
    'a namesake of the intermediate': changed(async () => ({
      bundle: (await chain()).middle.pem,
      refusal: /issuer|signature/,
    })),
    'another leaf of the same issuer': changed(async ({ middle }) => ({
      bundle: (await certify(host, { issuer: middle, names: [host] })).pem,
      refusal: /issuer/,
    })),
    'a bundle without a certificate': changed(() => ({ bundle: 'none', refusal: /holds no certificate/ })),
    'an expired intermediate': under('middle', /expired/, {}, past),
    'an expired leaf in the bundle': under('leaf', /expired/, past),
    'a leaf for clients in the bundle': under('leaf', /purpose/, { usage: CLIENT_AUTH }),
    'an intermediate for clients': under('middle', /purpose/, {}, { usage: CLIENT_AUTH }),
    'an issuer that is no CA': under('middle', /invalid CA|purpose|issuer/, {}, { ca: false }),
    'a leaf in the bundle with another name': under('leaf', /SANs\) are DNS:other/, { names: ['other'] }),
    'a common name and no SAN': under('root', /no subject alternative names/, { names: undefined }),
    'a common name and only an IP SAN': under('root', /SANs\) are IP Address:127.0.0.1/, { names: ['127.0.0.1'] }),
    'a wildcard within a label': under('root', /not valid for/, { names: [host.replace(/^(.)[^.]+/, '$1*')] }),
  };
}
