/** Reads a kubeconfig with client-node, which is large: import only types from here, and see `readInWorker`. */
import { readFileSync } from 'node:fs';
import type { OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { dirname, resolve } from 'node:path';
import { KubeConfig, type User } from '@kubernetes/client-node';
import { decodeBody } from '../apis/codec/body.js';
import { stringify } from '../apis/meta/json.js';
import { messageOf } from '../apis/meta/status.js';
import { parseProxyUrl } from './proxy-url.js';
import type { TlsIdentity } from './server-trust.js';

export interface Identity {
  tls: TlsIdentity;
  headers: OutgoingHttpHeaders;
}

export interface KubeconfigSource {
  /** Merged as kubectl merges them: the first file to give a name wins. With none, the Pod's own configuration. */
  paths: readonly string[];
  /** In place of `current-context`. */
  context?: string;
}

/** One context of a kubeconfig, as plain data. */
export interface KubeconfigContext {
  server: string;
  proxyUrl?: string;
  namespace?: string;
  /** Absent if a plugin supplies it. */
  identity?: Identity;
  /** The files from which parts of the identity come. They are renewed while we run. */
  files: Partial<Record<'ca' | 'cert' | 'key' | 'token', string>>;
}

/** client-node ignores a user's `tokenFile`. */
type UserWithTokenFile = User & { tokenFile?: string };

const SERVICE_ACCOUNT_TOKEN = '/var/run/secrets/kubernetes.io/serviceaccount/token';

export function loadKubeConfig({ paths, context }: KubeconfigSource): KubeConfig {
  const config = new KubeConfig();
  if (paths.length === 0) {
    if (context) throw new Error('--context needs a kubeconfig: give --kubeconfig');
    config.loadFromCluster();
    return config;
  }
  const files = paths.map(loadFile);
  config.loadFromOptions({
    clusters: files.flatMap(({ clusters }) => clusters),
    users: files.flatMap(({ users }) => users),
    contexts: files.flatMap(({ contexts }) => contexts),
    currentContext: context || (files.find(({ currentContext }) => currentContext)?.currentContext ?? ''),
  });
  requireCluster(config, `the kubeconfig ${paths.join(', ')}`);
  return config;
}

export async function readContext(source: KubeconfigSource): Promise<KubeconfigContext> {
  const config = loadKubeConfig(source);
  const { name, server = '', proxyUrl, caFile } = config.getCurrentCluster() ?? {};
  const user: UserWithTokenFile | null = config.getCurrentUser();
  const place = {
    server,
    proxyUrl: proxyUrl ? parseProxyUrl(proxyUrl, `the proxy-url of the cluster "${name}"`).href : undefined,
    namespace: config.getContextObject(config.currentContext)?.namespace,
  };
  const ofPod = source.paths.length === 0;
  const token = ofPod ? SERVICE_ACCOUNT_TOKEN : user?.tokenFile;
  if (!ofPod && (user?.exec || user?.authProvider)) return { ...place, files: { token } };
  const files = { ca: caFile, cert: user?.certFile, key: user?.keyFile, token };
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

function loadFile(path: string): KubeConfig {
  const config = new KubeConfig();
  try {
    const content = (decodeBody(readFileSync(path), 'yaml').value ?? {}) as {
      users?: { name?: string; user?: UserWithTokenFile }[];
    };
    // As for kubectl, an incomplete entry matters only if it is used.
    config.loadFromString(stringify(content), { onInvalidEntry: 'filter' });
    config.makePathsAbsolute(dirname(path));
    config.users = config.users.map((user): UserWithTokenFile => {
      const file = content.users?.find(({ name }) => name === user.name)?.user?.tokenFile;
      return { ...user, tokenFile: file && resolve(dirname(path), file) };
    });
  } catch (cause) {
    // Later lines of an error may quote the file, which holds credentials.
    throw new Error(`cannot load the kubeconfig ${path}: ${messageOf(cause).split('\n')[0]}`);
  }
  return config;
}

function requireCluster(config: KubeConfig, subject: string): void {
  const { currentContext: name, contexts } = config;
  const context = config.getContextObject(name);
  if (!context) {
    const lack = name ? `no context "${name}"` : 'no current context';
    const known = [...new Set(contexts.map((one) => one.name))].join(', ');
    throw new Error(`${subject} has ${lack}${known && `: give --context with one of ${known}`}`);
  }
  if (!config.getCurrentCluster()) {
    throw new Error(`${subject} has no cluster "${context.cluster}", which its context "${name}" names`);
  }
  // For a context without a user, client-node would leave out the cluster's CA too.
  if (!config.getCurrentUser()) config.users.push({ name: context.user });
}
