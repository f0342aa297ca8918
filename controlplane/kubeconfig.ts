import fs from 'node:fs';
import type { KeyPair } from '../apiserver/serving/issue-certificates.js';

export type Credential = { token: string } | KeyPair;

export interface KubeconfigContent {
  server: string;
  /** The certificate authority, as PEM. */
  ca?: string;
  credential?: Credential;
  namespace?: string;
}

/** Writes a self-contained kubeconfig that only its owner can read, and returns its path. */
export function writeKubeconfig(file: string, { server, ca, credential, namespace }: KubeconfigContent): string {
  const name = 'cozy-apiserver';
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster: { server, 'certificate-authority-data': ca && base64(ca) } }],
    users: [{ name, user: credential ? userOf(credential) : {} }],
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    'current-context': name,
  };
  fs.writeFileSync(file, `${JSON.stringify(config, null, 2)}\n`, { mode: 0o600 });
  return file;
}

function userOf(credential: Credential): Record<string, string> {
  if ('token' in credential) return { token: credential.token };
  return { 'client-certificate-data': base64(credential.cert), 'client-key-data': base64(credential.key) };
}

export function base64(text: string): string {
  return Buffer.from(text).toString('base64');
}
