import 'reflect-metadata';
import { KeyObject, randomUUID, webcrypto } from 'node:crypto';
import { isIP } from 'node:net';
import * as x509 from '@peculiar/x509';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const HOUR_MS = 3_600_000;

const alternativeName = (value: string) => ({ type: isIP(value) ? 'ip' : 'dns', value });

/** A certificate with any flaw that a test wants. `cert` holds the chain that its holder would send. */
export async function certify(name: string, options: any = {}): Promise<any> {
  const { issuer, ca = false, usage, names, from = Date.now() - HOUR_MS, to = Date.now() + HOUR_MS } = options;
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const certificate = await x509.X509CertificateGenerator.create({
    serialNumber: randomUUID().slice(0, 8),
    subject: `CN=${name}`,
    issuer: `CN=${issuer?.name ?? name}`,
    publicKey: keys.publicKey,
    signingKey: (issuer?.keys ?? keys).privateKey,
    signingAlgorithm: ALGORITHM,
    notBefore: new Date(from),
    notAfter: new Date(to),
    extensions: [
      new x509.BasicConstraintsExtension(ca),
      ...(usage ? [new x509.ExtendedKeyUsageExtension([usage])] : []),
      ...(names ? [new x509.SubjectAlternativeNameExtension(names.map(alternativeName))] : []),
    ],
  });
  const pem = `${certificate.toString('pem')}\n`;
  const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' });
  return { name, keys, issuer, pem, key, cert: pem + (issuer?.issuer ? issuer.cert : '') };
}
