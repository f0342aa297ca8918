import { execFile } from 'node:child_process';
import http from 'node:http';
import { json } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { base64 } from './kubeconfig.js';
import { LOOPBACK } from './ports.js';

/** etcd 3.4 refuses to start on ARM without this. */
export const ETCD_ENV = process.arch === 'arm64' ? { ETCD_UNSUPPORTED_ARCH: 'arm64' } : {};

export function etcdFlags(dataDirectory: string, url: string): string[] {
  return [
    `--data-dir=${dataDirectory}`,
    `--listen-client-urls=${url}`,
    `--advertise-client-urls=${url}`,
    `--listen-peer-urls=http://${LOOPBACK}:0`,
    // A single member waits for one election timeout before it serves, so a short one speeds up the start.
    '--heartbeat-interval=20',
    '--election-timeout=200',
  ];
}

/** The flag that skips fsync, if this etcd is recent enough: before 3.4.16, it lost writes at a normal restart. */
export async function noFsyncFlags(binary: string): Promise<string[]> {
  const { stdout } = await promisify(execFile)(binary, ['--version'], { env: { ...process.env, ...ETCD_ENV } });
  const version = /\d+\.\d+\.\d+/.exec(stdout)?.[0] ?? '';
  return version.localeCompare('3.4.16', 'en', { numeric: true }) >= 0 ? ['--unsafe-no-fsync'] : [];
}

export async function isHealthy(url: string): Promise<boolean> {
  const response = await fetch(`${url}/health`);
  await response.arrayBuffer();
  return response.ok;
}

/** Writes one key, past kube-apiserver, and returns the revision of the write. */
export function putKey(url: string, key: string, value = ''): Promise<string> {
  return call(url, 'kv/put', { key: base64(key), value: base64(value) });
}

/** Drops all history, and returns the revision that is now the oldest. */
export async function compact(url: string): Promise<string> {
  // A write comes first, since etcd refuses to compact the same revision twice.
  const revision = await putKey(url, '/cozy-apiserver/compacted');
  await call(url, 'kv/compaction', { revision, physical: true });
  return revision;
}

/** Calls etcd's JSON gateway, and returns the revision in its answer. */
async function call(url: string, method: string, body: object): Promise<string> {
  const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
    http.request(`${url}/v3/${method}`, { method: 'POST' }, resolve).on('error', reject).end(JSON.stringify(body));
  });
  const { header, message } = (await json(response)) as { header?: { revision: string }; message?: string };
  if (!header) throw new Error(`etcd refused ${method}: ${message}`);
  return header.revision;
}
