import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { Worker } from 'node:worker_threads';
import type { Context, Identity } from './kubeconfig.js';

export interface Credentials {
  server: URL;
  /** Asked for each request, since tokens and certificates are renewed while we run. */
  current(): Promise<Identity>;
}

/** How long an identity is used before its files are read again. */
const REFRESH_MS = 1000;

/** Credentials from a kubeconfig, or with no path those of the Pod that we run in. */
export async function loadCredentials(kubeconfigPath?: string): Promise<Credentials> {
  if (!kubeconfigPath && !process.env['KUBERNETES_SERVICE_HOST']) {
    throw new Error('not running in a cluster: give --kubeconfig, or try "cozy-apiserver dev"');
  }
  const { server, identity, files } = await readInWorker(kubeconfigPath);
  const base = identity ? () => Promise.resolve(identity) : await pluginOf(kubeconfigPath);

  let latest: Promise<Identity> | undefined;
  let readAt = 0;
  return {
    server: new URL(server),
    current() {
      if (!latest || performance.now() - readAt > REFRESH_MS) {
        latest = base().then((known) => withFiles(known, files));
        readAt = performance.now();
      }
      return latest;
    },
  };
}

async function readInWorker(path: string | undefined): Promise<Context> {
  // With Node's own flags it would wait for a debugger of its own.
  const worker = new Worker(new URL('kubeconfig-worker.js', import.meta.url), { workerData: path, execArgv: [] });
  const [context] = (await once(worker, 'message')) as [Context];
  return context;
}

/** client-node runs exec plugins and renews their tokens, so for those it must stay loaded. */
async function pluginOf(path: string | undefined): Promise<() => Promise<Identity>> {
  const { identityOf, loadKubeConfig } = await import('./kubeconfig.js');
  const config = loadKubeConfig(path);
  return () => identityOf(config);
}

async function withFiles(identity: Identity, files: Context['files']): Promise<Identity> {
  const [tls, headers] = [{ ...identity.tls }, { ...identity.headers }];
  for (const part of ['ca', 'cert', 'key'] as const) {
    if (files[part]) tls[part] = await readFile(files[part], 'utf8');
  }
  if (files.token) headers['Authorization'] = `Bearer ${(await readFile(files.token, 'utf8')).trim()}`;
  return { tls, headers };
}
