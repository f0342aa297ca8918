import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { Worker } from 'node:worker_threads';
import { requireKubeconfigOrPod } from './in-cluster.js';
import type { Identity, KubeconfigContext, KubeconfigSource } from './kubeconfig.js';

export interface Credentials {
  server: URL;
  /** The proxy through which the server is reached. It can hold a password, so never print it. */
  proxy?: URL;
  /** That of the kubeconfig's context, or of the Pod. */
  namespace?: string;
  /** Asked for each request, since tokens and certificates are renewed while we run. */
  current(): Promise<Identity>;
}

/** How long an identity is used before its files are read again. */
const REFRESH_MS = 1000;

/** Credentials from one kubeconfig or several, or with no path those of the Pod that we run in. */
export async function loadCredentials(kubeconfig: string | string[] = [], context?: string): Promise<Credentials> {
  const source = { paths: [kubeconfig].flat().filter(Boolean), context };
  requireKubeconfigOrPod(source.paths[0]);
  const { server, proxyUrl, namespace, identity, files } = await readInWorker(source);
  const base = identity ? () => Promise.resolve(identity) : await loadPlugin(source);

  let latest: Promise<Identity> | undefined;
  let readAt = 0;
  return {
    server: new URL(server),
    proxy: proxyUrl ? new URL(proxyUrl) : undefined,
    namespace,
    current() {
      if (!latest || performance.now() - readAt > REFRESH_MS) {
        latest = base().then((known) => withFiles(known, files));
        readAt = performance.now();
      }
      return latest;
    },
  };
}

/**
 * A module cannot be unloaded, so client-node is imported in a thread that then ends. On Node 20 that leaves the loaded
 * server with 13 MiB of heap in place of 39, and 90 MiB resident in place of 116, for about the same CPU time.
 */
async function readInWorker(source: KubeconfigSource): Promise<KubeconfigContext> {
  // A worker that inherited a flag such as --inspect-brk would wait for a debugger of its own.
  const worker = new Worker(new URL('kubeconfig-worker.js', import.meta.url), { workerData: source, execArgv: [] });
  const [context] = (await once(worker, 'message')) as [KubeconfigContext];
  return context;
}

/** client-node runs exec plugins and renews their tokens, so for those it must stay loaded. */
async function loadPlugin(source: KubeconfigSource): Promise<() => Promise<Identity>> {
  const { identityOf, loadKubeConfig } = await import('./kubeconfig.js');
  const config = loadKubeConfig(source);
  return () => identityOf(config);
}

async function withFiles(identity: Identity, files: KubeconfigContext['files']): Promise<Identity> {
  const [tls, headers] = [{ ...identity.tls }, { ...identity.headers }];
  for (const part of ['ca', 'cert', 'key'] as const) {
    if (files[part]) tls[part] = await readFile(files[part], 'utf8');
  }
  if (files.token) headers['Authorization'] = `Bearer ${(await readFile(files.token, 'utf8')).trim()}`;
  return { tls, headers };
}
