import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ApiClient } from '../../controlplane/api-client.js';
import { until } from '../support/until.js';

const BROWSER = { 'user-agent': 'Mozilla/5.0 (X11; Linux x86_64) Chrome/140.0.0.0', accept: '*/*' };
const RELIST_AFTER_MS = 1000;
const PATIENCE_SECONDS = 60;

/** Makes requests as Cozystack's console does from a browser. */
export class ConsoleClient {
  /** For all but watches. Each request declares a JSON body, even one that has none. */
  readonly api: ApiClient;
  readonly #browser: ApiClient;
  #page = new AbortController();

  constructor(user: ApiClient) {
    this.#browser = user.with(BROWSER);
    this.api = this.#browser.with({ 'content-type': 'application/json' });
  }

  /** Resolves once the list is being watched. */
  async show(path: string, query: Record<string, string> = {}) {
    const list = new LiveList(this.api, this.#browser, path, query, this.#page.signal);
    await list.whenWatches(1);
    return list;
  }

  closePage() {
    this.#page.abort();
    this.#page = new AbortController();
  }
}

/** A list on the page. When its watch ends it is read again, but watched again only if its version has changed. */
export class LiveList {
  lists = 0;
  watches = 0;
  readonly items = new Map<string, any>();
  /** Why it has stopped updating for good. */
  #frozen?: unknown;

  constructor(api: ApiClient, browser: ApiClient, path: string, query: Record<string, string>, signal: AbortSignal) {
    const url = (more = {}) => `${path}?${new URLSearchParams({ ...more, ...query })}`;
    const follow = async () => {
      for (let watched: string | undefined; ;) {
        const resourceVersion = await this.#read(api, url(), signal);
        if (resourceVersion === watched) throw new Error(`the list is still at version ${watched}`);
        watched = resourceVersion;
        await this.#watch(browser, url({ watch: true, resourceVersion, allowWatchBookmarks: true }), signal);
      }
    };
    follow().catch((error) => (this.#frozen = error));
  }

  names() {
    return [...this.items.keys()].sort();
  }

  whenShows(name: string, test: (item: any) => unknown = Boolean) {
    return this.#until(`${name} to show`, () => test(this.items.get(name)));
  }

  whenWatches(count: number) {
    return this.#until(`watch number ${count}`, () => this.watches >= count);
  }

  async #until(what: string, isMet: () => unknown) {
    await until(what, () => this.#frozen || isMet(), PATIENCE_SECONDS);
    if (!isMet()) throw new Error(`the page froze while waiting for ${what}: ${this.#frozen}`);
  }

  /** The console gives up after 8 s. This waits longer, so that a busy machine's slow restart fails no test. */
  async #read(api: ApiClient, url: string, signal: AbortSignal): Promise<string> {
    const { items, metadata } = await until(url, () => api.must<any>('get', url), PATIENCE_SECONDS, signal);
    this.items.clear();
    for (const item of items) this.items.set(item.metadata.name, item);
    this.lists++;
    return metadata.resourceVersion;
  }

  /** Returns when the console would list again. */
  async #watch(browser: ApiClient, url: string, signal: AbortSignal) {
    const stream = await browser.open('GET', url);
    const lines = createInterface({ input: stream, signal });
    // A broken stream ends like any other.
    lines.on('error', () => lines.close());
    try {
      if (stream.statusCode === 200) {
        this.watches++;
        for await (const line of lines) if (line && this.#apply(JSON.parse(line)) === 'ERROR') return;
      }
    } catch (error) {
      if (error instanceof SyntaxError) throw error;
    } finally {
      stream.destroy();
    }
    await sleep(RELIST_AFTER_MS, undefined, { signal });
  }

  #apply({ type, object }: { type: string; object: any }) {
    if (type === 'DELETED') this.items.delete(object.metadata.name);
    if (type === 'ADDED' || type === 'MODIFIED') this.items.set(object.metadata.name, object);
    return type;
  }
}
