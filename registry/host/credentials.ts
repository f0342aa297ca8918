import { readFile } from 'node:fs/promises';
import type { OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { dirname, resolve } from 'node:path';
import type { KubeConfig } from '@kubernetes/client-node';
import { load } from 'js-yaml';
import { messageOf } from '../../apis/status.js';

export type TlsIdentity = Pick<RequestOptions, 'ca' | 'cert' | 'key' | 'servername' | 'rejectUnauthorized'>;

export interface Credentials {
  server: URL;
  /** Asked for each request, since tokens and certificates are renewed while we run. */
  current(): Promise<{ tls: TlsIdentity; headers: OutgoingHttpHeaders }>;
}

/** client-node reads certificate files on every call, so its answer is kept for this long. */
const REFRESH_MS = 1000;
const SERVICE_ACCOUNT_TOKEN = '/var/run/secrets/kubernetes.io/serviceaccount/token';

/** Credentials from a kubeconfig, or with no path those of the Pod that we run in. */
export async function loadCredentials(kubeconfigPath?: string): Promise<Credentials> {
  const config = await loadKubeConfig(kubeconfigPath);
  const cluster = config.getCurrentCluster();
  if (!cluster) throw new Error(`the kubeconfig ${kubeconfigPath} has no current context with a cluster`);
  const tokenFile = kubeconfigPath ? await tokenFileOf(kubeconfigPath, config) : SERVICE_ACCOUNT_TOKEN;

  const read: Credentials['current'] = async () => {
    const options: RequestOptions = {};
    await config.applyToHTTPSOptions(options);
    const { ca, cert, key, servername, rejectUnauthorized = true, auth } = options;
    const headers = { ...(options.headers as OutgoingHttpHeaders | undefined) };
    if (auth) headers['Authorization'] = `Basic ${Buffer.from(auth).toString('base64')}`;
    if (tokenFile) headers['Authorization'] = `Bearer ${(await readFile(tokenFile, 'utf8')).trim()}`;
    return { tls: { ca, cert, key, servername, rejectUnauthorized }, headers };
  };

  let latest: ReturnType<typeof read> | undefined;
  let readAt = 0;
  return {
    server: new URL(cluster.server),
    current() {
      if (!latest || performance.now() - readAt > REFRESH_MS) {
        latest = read();
        readAt = performance.now();
      }
      return latest;
    },
  };
}

async function loadKubeConfig(path: string | undefined): Promise<KubeConfig> {
  if (!path && !process.env['KUBERNETES_SERVICE_HOST']) {
    throw new Error('not running in a cluster: give --kubeconfig, or try "cozy-apiserver dev"');
  }
  // Loaded late, because it takes half a second and the port is bound first.
  const { KubeConfig } = await import('@kubernetes/client-node');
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

/** client-node ignores a user's `tokenFile`. */
async function tokenFileOf(path: string, config: KubeConfig): Promise<string | undefined> {
  const { users } = load(await readFile(path, 'utf8')) as { users?: { name: string; user?: { tokenFile?: string } }[] };
  const file = users?.find(({ name }) => name === config.getCurrentUser()?.name)?.user?.tokenFile;
  return file && resolve(dirname(path), file);
}
