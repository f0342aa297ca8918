import type { IncomingMessage } from 'node:http';
import { concurrently } from '../../client/concurrency/concurrently.js';
import type { LoadClient } from './load-client.js';

const ARRIVAL_SECONDS = 15;

/** Open watches, each on a connection of its own. They search the bytes for a text, and parse nothing. */
export class Watchers {
  readonly #streams: IncomingMessage[] = [];
  #expected?: { text: string; seenBy: Set<IncomingMessage>; count: number; done(): void };

  /** Opens a watch on each collection path, from the current resourceVersion. A path may repeat. */
  static async open(client: LoadClient, collections: string[]): Promise<Watchers> {
    const watchers = new Watchers();
    const { metadata } = await client.read<{ metadata: { resourceVersion: string } }>(collections[0] ?? '');
    try {
      await concurrently(collections, 8, async (path) => {
        watchers.#follow(await client.stream(`${path}?watch=true&resourceVersion=${metadata.resourceVersion}`));
      });
      return watchers;
    } catch (error) {
      watchers.close();
      throw error;
    }
  }

  /** Resolves with the time at which the last of `count` watchers has received the text. */
  arrival(text: string, count: number, seconds = ARRIVAL_SECONDS): Promise<number> {
    return new Promise((resolve, reject) => {
      const seenBy = new Set<IncomingMessage>();
      const fail = (): void => reject(new Error(`a change reached only ${seenBy.size} of ${count} watchers`));
      const timer = setTimeout(fail, seconds * 1000);
      const done = (): void => {
        resolve(performance.now());
        clearTimeout(timer);
      };
      this.#expected = { text, seenBy, count, done };
    });
  }

  close(): void {
    for (const stream of this.#streams) stream.destroy();
  }

  #follow(stream: IncomingMessage): void {
    this.#streams.push(stream);
    let tail = '';
    // A broken watch shows as a change that does not arrive.
    stream.on('error', () => {});
    stream.setEncoding('latin1').on('data', (chunk: string) => {
      const expected = this.#expected;
      if (!expected) return;
      const text = tail + chunk;
      tail = text.slice(-expected.text.length);
      if (text.includes(expected.text) && expected.seenBy.add(stream).size === expected.count) expected.done();
    });
  }
}
