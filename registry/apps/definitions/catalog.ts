import { DEFINITIONS, type ApplicationDefinition } from '../../../apis/cozystack/types.js';
import { unavailable, type StatusError } from '../../../apis/meta/status.js';
import type { HostClient } from '../../../client/client.js';
import { withTimeout } from '../../../client/concurrency/deadline.js';
import { Listeners } from '../../../client/concurrency/listeners.js';
import { poll } from '../../../client/concurrency/poll.js';
import { explain, HostFailure, readFailure } from '../../../client/errors.js';
import { Informer } from '../../../client/informer.js';
import { HostResource } from '../../../client/resource.js';
import type { Telemetry } from '../../../client/telemetry.js';
import type { Definition } from './definition.js';
import type { ReleaseFlags } from './release-settings.js';
import { DefinitionResolver, type DefinitionProblem } from './resolver.js';

/** Less than the 5 s for which the aggregator waits for discovery. */
const LOAD_WAIT_MS = 4000;
const CATCH_UP_POLL_MS = 50;
/** Every request relies on the definitions, so a stalled watch must not hide a change for long. */
const PROBE_MS = 15_000;

type ProblemListener = (problems: DefinitionProblem[], sources: ApplicationDefinition[]) => void;

/** The definitions in force, kept current by a watch. */
export class DefinitionCatalog {
  readonly #informer: Informer<ApplicationDefinition>;
  readonly #resolver: DefinitionResolver;
  readonly #onProblems: ProblemListener;
  readonly #listeners: Listeners<[]>;
  #definitions: readonly Definition[] = [];
  #byKind = new Map<string, Definition>();
  #dirty = true;

  /** `onProblems` is given the resolver's problems and all the definitions, each time that they change. */
  constructor(host: HostClient, flags: ReleaseFlags, telemetry: Telemetry, onProblems: ProblemListener) {
    this.#informer = new Informer(new HostResource(host, DEFINITIONS), telemetry, {
      transform: withoutDashboard,
      probeMs: PROBE_MS,
    });
    this.#resolver = new DefinitionResolver(flags);
    this.#onProblems = onProblems;
    this.#listeners = new Listeners(telemetry.log);
  }

  /** Sorted by plural. */
  get definitions(): readonly Definition[] {
    return this.#definitions;
  }

  /** As the host has them, those that are not served included. */
  get sources(): ApplicationDefinition[] {
    return this.#informer.list();
  }

  get ready(): boolean {
    return this.#informer.loaded && this.#informer.state !== 'absent';
  }

  /** False while the watch is lost, when a definition may have changed unseen. */
  get current(): boolean {
    return this.#informer.state === 'current';
  }

  byKind(kind: string): Definition | undefined {
    return this.#byKind.get(kind);
  }

  onChange(listener: () => void): void {
    this.#listeners.add(listener);
  }

  start(signal: AbortSignal): void {
    this.#informer.onChange(() => {
      this.#dirty = true;
      // A list announces each definition in turn, and they are resolved together.
      queueMicrotask(() => this.#refresh());
    });
    this.#informer.start(signal);
  }

  /** Waits a few seconds for the first load, then throws a 503. */
  async whenLoaded(signal: AbortSignal): Promise<void> {
    if (!this.ready) await this.whenCurrent(signal);
    this.#refresh();
  }

  async whenCurrent(signal: AbortSignal): Promise<void> {
    await withTimeout(signal, LOAD_WAIT_MS, (limit) => this.#informer.whenCurrent(limit)).catch(() => {
      throw this.#notLoaded();
    });
    this.#refresh();
  }

  /** Returns once memory holds every definition that the host has now, so that a kind is never falsely "not found". */
  async catchUp(signal: AbortSignal): Promise<void> {
    await withTimeout(signal, LOAD_WAIT_MS, async (limit) => {
      const { items } = await this.#informer.source
        .list('', { signal: limit, metadataOnly: true })
        .catch((error: unknown) => {
          throw readFailure('the ApplicationDefinitions', error);
        });
      const newest = Math.max(0, ...items.map(({ metadata }) => Number(metadata.resourceVersion)));
      const caughtUp = (): boolean => this.#informer.version >= newest;
      if (!(await poll(caughtUp, { intervalMs: CATCH_UP_POLL_MS, signal: limit }))) throw this.#notLoaded();
    });
    this.#refresh();
  }

  #refresh(): void {
    if (!this.#dirty) return;
    this.#dirty = false;
    const { sources } = this;
    const { served, problems } = this.#resolver.resolve(sources);
    this.#onProblems(problems, sources);
    if (served.length === this.#definitions.length && served.every((one, i) => one === this.#definitions[i])) return;
    this.#definitions = served;
    this.#byKind = new Map(served.map((definition) => [definition.kind, definition]));
    this.#listeners.call();
  }

  #notLoaded(): StatusError {
    const { lastError } = this.#informer;
    return unavailable(
      `the ApplicationDefinitions are not loaded${lastError instanceof HostFailure ? `: ${explain(lastError)}` : ' yet'}`,
    );
  }
}

/** The dashboard's part holds icons, which are most of a definition's size. */
function withoutDashboard({ metadata, spec }: ApplicationDefinition): ApplicationDefinition {
  return {
    metadata: { ...metadata, managedFields: undefined },
    spec: { application: spec?.application, release: spec?.release },
  };
}
