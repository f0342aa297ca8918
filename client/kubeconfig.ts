/** Reads a kubeconfig with client-node, which is large: import only types from here, and see `readInWorker`. */
import { readFile } from 'node:fs/promises';
import type { OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { dirname, resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { load } from 'js-yaml';
import { messageOf } from '../apis/meta/status.js';

export type TlsIdentity = Pick<RequestOptions, 'ca' | 'cert' | 'key' | 'servername' | 'rejectUnauthorized'>;

export interface Identity {
  tls: TlsIdentity;
  headers: OutgoingHttpHeaders;
}

/** A kubeconfig's current context, as plain data. */
export interface KubeconfigContext {
  server: string;
  namespace?: string;
  /** Absent if a plugin supplies it. */
  identity?: Identity;
  /** The files from which parts of the identity come. They are renewed while we run. */
  files: Partial<Record<'ca' | 'cert' | 'key' | 'token', string>>;
}

const SERVICE_ACCOUNT_TOKEN = '/var/run/secrets/kubernetes.io/serviceaccount/token';

/** With no path, the configuration of the Pod that we run in. */
export function loadKubeConfig(path: string | undefined): KubeConfig {
  const config = new KubeConfig();
  try {
    if (path) config.loadFromFile(path);
    else config.loadFromCluster();
  } catch (cause) {
    // Later lines of a YAML error quote the file, which holds credentials.
    throw new Error(`cannot load the kubeconfig ${path ?? 'of this Pod'}: ${messageOf(cause).split('\n')[0]}`);
  }
  return config;
}

export async function readContext(path: string | undefined): Promise<KubeconfigContext> {
  const config = loadKubeConfig(path);
  const [cluster, user] = [config.getCurrentCluster(), config.getCurrentUser()];
  if (!cluster) throw new Error(`the kubeconfig ${path} has no current context with a cluster`);
  const place = { server: cluster.server, namespace: config.getContextObject(config.currentContext)?.namespace };
  const token = path ? await tokenFileOf(path, user?.name) : SERVICE_ACCOUNT_TOKEN;
  if (path && (user?.exec || user?.authProvider)) return { ...place, files: { token } };
  const files = { ca: cluster.caFile, cert: user?.certFile, key: user?.keyFile, token };
  return { ...place, identity: await identityOf(config), files };
}

export async function identityOf(config: KubeConfig): Promise<Identity> {
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  const { ca, cert, key, servername, rejectUnauthorized = true, auth } = options;
  const headers = { ...(options.headers as OutgoingHttpHeaders | undefined) };
  if (auth) headers['Authorization'] = `Basic ${Buffer.from(auth).toString('base64')}`;
  const pem = (value: unknown): string | undefined => (value as Buffer | string | undefined)?.toString();
  return { tls: { ca: pem(ca), cert: pem(cert), key: pem(key), servername, rejectUnauthorized }, headers };
}

/** client-node ignores a user's `tokenFile`. */
async function tokenFileOf(path: string, userName: string | undefined): Promise<string | undefined> {
  const { users } = load(await readFile(path, 'utf8')) as { users?: { name: string; user?: { tokenFile?: string } }[] };
  const file = users?.find(({ name }) => name === userName)?.user?.tokenFile;
  return file && resolve(dirname(path), file);
}
