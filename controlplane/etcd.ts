import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { LOOPBACK } from './ports.js';

/** etcd 3.4 refuses to start on ARM without this. */
export const ETCD_ENV = process.arch === 'arm64' ? { ETCD_UNSUPPORTED_ARCH: 'arm64' } : {};

export function etcdFlags(dataDirectory: string, url: string): string[] {
  return [
    `--data-dir=${dataDirectory}`,
    `--listen-client-urls=${url}`,
    `--advertise-client-urls=${url}`,
    `--listen-peer-urls=http://${LOOPBACK}:0`,
    // A lone member waits out one election timeout before it serves.
    '--heartbeat-interval=20',
    '--election-timeout=200',
  ];
}

/** Trades safety against a power cut for speed. The flag lost writes at a restart before 3.4.16. */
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

/** Drops all history, and returns the revision that is now the oldest. */
export async function compact(url: string): Promise<string> {
  // A write first, since etcd refuses to compact the same revision twice.
  const { header } = await call(url, 'kv/put', { key: btoa('/cozy-apiserver/compacted') });
  await call(url, 'kv/compaction', { revision: header.revision, physical: true });
  return header.revision;
}

async function call(url: string, method: string, body: object): Promise<{ header: { revision: string } }> {
  const response = await fetch(`${url}/v3/${method}`, { method: 'POST', body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`etcd refused ${method}: ${await response.text()}`);
  return (await response.json()) as { header: { revision: string } };
}
