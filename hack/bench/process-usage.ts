import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Daemon } from '../../controlplane/system/daemon.js';

const QUIET_WINDOW_MS = 100;
const MAX_WINDOWS = 30;

/** Empty on a system without Linux's /proc. */
function procFile({ pid }: Daemon, name: string): string {
  const file = `/proc/${pid}/${name}`;
  return fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : '';
}

/** The most resident memory that the process has ever had. */
export function peakMiB(daemon: Daemon): number | undefined {
  const kibibytes = /^VmHWM:\s+(\d+)/m.exec(procFile(daemon, 'status'))?.[1];
  return kibibytes === undefined ? undefined : Number(kibibytes) / 1024;
}

function cpuTicks(daemon: Daemon): number {
  const [user = 0, system = 0] = procFile(daemon, 'stat')
    .replace(/^.*\) /, '')
    .split(' ')
    .slice(11, 13)
    .map(Number);
  return user + system;
}

/** Waits a few seconds at most for the processes to go idle, so that one piece of work does not pay for the last. */
export async function whenQuiet(daemons: Daemon[]): Promise<void> {
  const total = (): number => daemons.reduce((sum, daemon) => sum + cpuTicks(daemon), 0);
  for (let window = 0; window < MAX_WINDOWS; window++) {
    const before = total();
    await sleep(QUIET_WINDOW_MS);
    if (total() - before <= 1) return;
  }
}
