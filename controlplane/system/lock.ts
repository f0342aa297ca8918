import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

type LockAttempt = { release: () => void } | { heldBy: number };

const heldHere = new Set<string>();

/** Takes the lock as soon as it is free, and returns the function that releases it. `onWait` runs at most once. */
export async function waitForLock(file: string, onWait: (holder: number) => void): Promise<() => void> {
  let attempt = tryLock(file);
  if ('heldBy' in attempt) onWait(attempt.heldBy);
  while ('heldBy' in attempt) attempt = await sleep(200).then(() => tryLock(file));
  return attempt.release;
}

/**
 * Takes a lock between processes, or says which process holds it. The lock is a symbolic link to its holder's process
 * id, since creating a link sets its name and its content atomically. A lock whose holder has died is taken over.
 */
export function tryLock(file: string): LockAttempt {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  for (;;) {
    try {
      fs.symlinkSync(String(process.pid), file);
      heldHere.add(file);
      return { release: () => heldHere.delete(file) && fs.rmSync(file, { force: true }) };
    } catch (error) {
      if (codeOf(error) !== 'EEXIST') throw error;
    }
    try {
      const holder = Number(fs.readlinkSync(file));
      if (stillHolds(holder, file)) return { heldBy: holder };
      fs.unlinkSync(file);
    } catch (error) {
      if (codeOf(error) !== 'ENOENT') throw error;
    }
  }
}

/** A live process id is not proof enough, since ids are reused after a reboot and at each start of a container. */
function stillHolds(pid: number, file: string): boolean {
  if (pid === process.pid) return heldHere.has(file);
  const bootedAt = Date.now() - os.uptime() * 1000;
  return fs.lstatSync(file).mtimeMs >= bootedAt && isAlive(pid);
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException).code;
}
