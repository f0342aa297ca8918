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
