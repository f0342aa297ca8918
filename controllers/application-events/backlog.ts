import type { Flow } from '../../apis/flowcontrol/fair-queue.js';
import { Turn } from '../../apis/flowcontrol/turns.js';

const FLOW: Flow = { group: 'application-events', user: 'application-events' };
const MAX_BYTES = 16 * 2 ** 20;

/**
 * The versions of releases that are still to be read. It hands them over in turns of the event loop, each release's in
 * order. Once it holds `MAX_BYTES`, a new version replaces its release's last one, unless that is the only one waiting.
 */
export class Backlog<T extends { size: number }> {
  readonly #waiting = new Map<string, T[]>();
  readonly #handle: (key: string, version: T) => void;
  #bytes = 0;
  #draining = false;

  /** `handle` must not throw. */
  constructor(handle: (key: string, version: T) => void) {
    this.#handle = handle;
  }

  add(key: string, version: T): void {
    const versions = this.#waiting.get(key) ?? [];
    // The oldest stays, since it may be the state that later ones are compared with.
    if (this.#bytes >= MAX_BYTES && versions.length > 1) this.#bytes -= versions.pop()?.size ?? 0;
    versions.push(version);
    this.#bytes += version.size;
    this.#waiting.set(key, versions);
    if (!this.#draining) void this.#drain();
  }

  forget(key: string): void {
    for (const { size } of this.#waiting.get(key) ?? []) this.#bytes -= size;
    this.#waiting.delete(key);
  }

  async #drain(): Promise<void> {
    this.#draining = true;
    const turn = new Turn(FLOW);
    await turn.next();
    for (const [key, versions] of this.#waiting) {
      const version = versions.shift();
      // A release with more versions goes to the back, where this loop meets it again.
      this.#waiting.delete(key);
      if (versions.length) this.#waiting.set(key, versions);
      this.#bytes -= version?.size ?? 0;
      if (version) this.#handle(key, version);
      if (turn.isOver) await turn.next();
    }
    this.#draining = false;
  }
}
