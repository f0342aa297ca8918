import fs from 'node:fs';
import path from 'node:path';
import { createAuthority, issueClient, issueServing, type KeyPair } from '../apiserver/serving/issue-certificates.js';
import { LOOPBACK } from './ports.js';

/** The Service that the APIServices name. The aggregator expects its DNS name in the server's certificate. */
export const SERVICE = { name: 'cozystack-api', namespace: 'cozy-system' };
export const FRONT_PROXY_USER = 'front-proxy-client';

export interface StoredPair extends KeyPair {
  certFile: string;
  keyFile: string;
}

export interface Pki {
  /** Signs the serving certificate, users' certificates and service account tokens. */
  ca: StoredPair;
  frontProxyCa: StoredPair;
  /** The aggregator's client certificate. */
  frontProxy: StoredPair;
  /** The serving certificate, which kube-apiserver and the replicas share. */
  serving: StoredPair;
}

/** Reuses the certificate authorities of an earlier start, so that old credentials stay valid, and issues the rest. */
export async function preparePki(directory: string): Promise<Pki> {
  fs.mkdirSync(directory, { recursive: true, mode: 0o700 });
  const ca = await authority(directory, 'ca');
  const frontProxyCa = await authority(directory, 'front-proxy-ca');
  const hosts = [LOOPBACK, 'localhost', `${SERVICE.name}.${SERVICE.namespace}.svc`];
  return {
    ca,
    frontProxyCa,
    frontProxy: store(directory, 'front-proxy', await issueClient(frontProxyCa, FRONT_PROXY_USER)),
    serving: store(directory, 'serving', await issueServing(ca, hosts)),
  };
}

async function authority(directory: string, name: string): Promise<StoredPair> {
  const files = filesOf(directory, name);
  const [cert, key] = [files.certFile, files.keyFile].map(
    (file) => fs.existsSync(file) && fs.readFileSync(file, 'utf8'),
  );
  return cert && key ? { cert, key, ...files } : store(directory, name, await createAuthority(name));
}

function store(directory: string, name: string, pair: KeyPair): StoredPair {
  const files = filesOf(directory, name);
  fs.writeFileSync(files.keyFile, pair.key, { mode: 0o600 });
  fs.writeFileSync(files.certFile, pair.cert);
  return { ...pair, ...files };
}

function filesOf(directory: string, name: string): { certFile: string; keyFile: string } {
  return { certFile: path.join(directory, `${name}.crt`), keyFile: path.join(directory, `${name}.key`) };
}
