import { qualifiedName, unavailable } from '../../../apis/meta/status.js';
import type { KubeObject, ResourceType } from '../../../apis/meta/types.js';
import { explain, HostFailure } from '../../../client/errors.js';
import { Informer } from '../../../client/informer.js';
import type { ReflectorOptions } from '../../../client/reflector.js';
import { HostResource } from '../../../client/resource.js';
import type { Dependencies } from './dependencies.js';
import { byName } from './types.js';

export interface Compiled {
  /** Its expressions that do not compile. */
  readonly problems?: readonly string[];
}

/** An informer of one admissionregistration kind, which compiles each object once for each `metadata.generation`. */
export class CompiledObjects<T extends KubeObject, C extends Compiled> {
  readonly informer: Informer<T>;
  readonly #dependencies: Dependencies;
  readonly #type: ResourceType;
  readonly #compile: (object: T) => C[];
  readonly #compiled = new WeakMap<T, C[]>();

  /** Starts the informer. `compile` leaves out whatever cannot match our resources. */
  constructor(
    dependencies: Dependencies,
    type: ResourceType,
    compile: (object: T) => C[],
    onChange: () => void,
    options?: ReflectorOptions,
  ) {
    this.#dependencies = dependencies;
    this.#type = type;
    this.#compile = compile;
    this.informer = new Informer(new HostResource<T>(dependencies.host, type), dependencies.telemetry, {
      ...options,
      transform: (object) => {
        const { name, uid, generation } = object.metadata;
        return { ...object, metadata: { name, uid, generation } };
      },
    });
    this.informer.onChange(onChange);
    this.informer.onChange((current, previous) => this.#load(current, previous));
    this.informer.start(dependencies.signal);
  }

  ensureFresh(): boolean {
    return this.informer.ensureFresh();
  }

  /** Waits until the informer is current. Throws a 503 if the signal aborts first. */
  async whenCurrent(signal: AbortSignal): Promise<void> {
    try {
      await this.informer.whenCurrent(signal);
    } catch {
      const cause = this.informer.lastError;
      const state = this.informer.loaded ? 'may have changed unseen' : 'have not been loaded yet';
      const why = cause instanceof HostFailure ? `: ${explain(cause)}` : '';
      throw unavailable(`no write can be admitted, since the ${qualifiedName(this.#type)} ${state}${why}`, { cause });
    }
  }

  /** In the order of the objects' names. */
  list(): C[] {
    return this.informer
      .list()
      .sort(byName)
      .flatMap((object) => this.#compiledOf(object));
  }

  /** If `compile` threw when the object arrived, it throws again here. So writes fail, and do not skip the object. */
  #compiledOf(object: T): C[] {
    const compiled = this.#compiled.get(object) ?? this.#compile(object);
    this.#compiled.set(object, compiled);
    return compiled;
  }

  #load(current: T | undefined, previous: T | undefined): void {
    const known = previous && this.#compiled.get(previous);
    const generation = current?.metadata.generation;
    if (current && known && generation && generation === previous.metadata.generation) {
      this.#compiled.set(current, known);
      return;
    }
    const { metrics, telemetry } = this.#dependencies;
    const labels = { kind: this.#type.kind, name: (current ?? previous)?.metadata.name ?? '' };
    const problems = current ? this.#compiledOf(current).flatMap((one) => one.problems ?? []) : [];
    if (problems.length === 0) return metrics.compileErrors.remove(labels);
    metrics.compileErrors.set(labels, problems.length);
    telemetry.log.error(
      { kind: labels.kind, configuration: labels.name, problems },
      'admission expressions do not compile, so the writes that reach them follow their failurePolicy',
    );
  }
}
