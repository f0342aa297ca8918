import os from 'node:os';
import type { ControlPlane } from '../../controlplane/control-plane.js';
import type { BenchOptions } from './options.js';
import type { Setup } from './results.js';

const [LOAD_AT_START = 0] = os.loadavg();

/** The machine and the versions that the figures belong to. */
export async function describeSetup(plane: ControlPlane, options: BenchOptions): Promise<Setup> {
  const etcd = (await (await fetch(`${plane.etcdUrl}/version`)).json()) as { etcdserver: string };
  const memory = Math.round(os.totalmem() / 2 ** 30);
  return {
    command: ['npm run bench --', ...process.argv.slice(2)].join(' '),
    date: new Date().toISOString().slice(0, 10),
    machine: `${os.availableParallelism()} cores of ${os.cpus()[0]?.model}, ${memory} GiB, ${os.type()} ${os.arch()}`,
    loadAverage: LOAD_AT_START,
    node: process.version,
    kubernetes: (await plane.admin.must<{ gitVersion: string }>('get', '/version')).gitVersion,
    etcd: etcd.etcdserver,
    profiled: options.profile,
  };
}
