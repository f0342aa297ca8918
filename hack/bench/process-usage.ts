import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Daemon } from '../../controlplane/system/daemon.js';

const IDLE_WINDOW_MS = 100;
const MAX_WINDOWS = 30;

/** Empty on a system without Linux's /proc. */
function procFile({ pid }: Daemon, name: string): string {
  const file = `/proc/${pid}/${name}`;
  return fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : '';
}

/** The peak resident memory of the process. */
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

/** Waits up to 3 s for the processes to go idle, so that one measurement does not slow the next. */
export async function whenIdle(daemons: Daemon[]): Promise<void> {
  const total = (): number => daemons.reduce((sum, daemon) => sum + cpuTicks(daemon), 0);
  for (let window = 0; window < MAX_WINDOWS; window++) {
    const before = total();
    await sleep(IDLE_WINDOW_MS);
    if (total() - before <= 1) return;
  }
}
