import { APPLICATION_SUMMARIES } from '../../../apis/apps/release.js';
import type { ApplicationDefinition } from '../../../apis/cozystack/types.js';
import { messageOf } from '../../../apis/meta/status.js';
import { parseDefinition, type Definition } from './definition.js';
import type { ReleaseFlags } from './release-settings.js';

export interface DefinitionProblem {
  source: ApplicationDefinition;
  /** A `Broken` one stops writes, unless an older version is good. A `Conflict` is not served; a `Flawed` one is. */
  reason: 'Broken' | 'Conflict' | 'Flawed';
  message: string;
}

export interface Resolution {
  /** Sorted by plural. A definition that has not changed is the same object as before. */
  served: Definition[];
  problems: DefinitionProblem[];
}

/** What is remembered of one ApplicationDefinition. */
interface Tracked {
  source: ApplicationDefinition;
  latest: Definition | Error;
  lastGood?: Definition;
  /** Orders definitions that were created within the same second. */
  firstVersion: number;
}

/** Decides which definitions are in force. It remembers each one's last good version. */
export class DefinitionResolver {
  readonly #flags: ReleaseFlags;
  #tracked = new Map<string | undefined, Tracked>();

  constructor(flags: ReleaseFlags) {
    this.#flags = flags;
  }

  resolve(sources: Iterable<ApplicationDefinition>): Resolution {
    this.#tracked = new Map([...sources].map((source) => [source.metadata.uid, this.#track(source)]));
    const served: Definition[] = [];
    const problems: DefinitionProblem[] = [];
    for (const tracked of [...this.#tracked.values()].sort(oldestFirst)) {
      const { source, latest, lastGood } = tracked;
      const definition = lastGood ?? (latest instanceof Error ? undefined : latest);
      const conflict = definition && conflictOf(definition, served);
      if (conflict) {
        problems.push({ source, reason: 'Conflict', message: `not served: ${conflict}` });
        continue;
      }
      if (definition) served.push(definition);
      problems.push(...problemsOf(tracked));
    }
    return { served: served.sort((a, b) => (a.plural < b.plural ? -1 : 1)), problems };
  }

  #track(source: ApplicationDefinition): Tracked {
    const { uid, resourceVersion } = source.metadata;
    const known = this.#tracked.get(uid);
    if (known && known.source.metadata.resourceVersion === resourceVersion) return known;
    const latest = this.#parse(source);
    const lastGood = latest instanceof Error || latest.errors.length ? known?.lastGood : latest;
    return { source, latest, lastGood, firstVersion: known?.firstVersion ?? Number(resourceVersion) };
  }

  #parse(source: ApplicationDefinition): Definition | Error {
    try {
      return parseDefinition(source, this.#flags);
    } catch (cause) {
      return new Error(messageOf(cause), { cause });
    }
  }
}

function oldestFirst(a: Tracked, b: Tracked): number {
  const created = ({ source }: Tracked): number => Date.parse(source.metadata.creationTimestamp ?? '');
  return created(a) - created(b) || a.firstVersion - b.firstVersion;
}

function conflictOf(definition: Definition, served: readonly Definition[]): string | undefined {
  const taken = clash(definition, APPLICATION_SUMMARIES);
  if (taken) return `the built-in resource ${APPLICATION_SUMMARIES.plural} has the same ${taken}`;
  const rival = served.find((other) => clash(definition, other));
  return rival && `the older definition ${rival.source.metadata.name} has the same ${clash(definition, rival)}`;
}

type Claim = Pick<Definition, 'kind' | 'plural'>;

/** The name that two kinds both claim, so that only one can be served. */
export function clash(a: Claim, b: Claim): 'kind' | 'plural' | undefined {
  if (a.kind.toLowerCase() === b.kind.toLowerCase()) return 'kind';
  return a.plural === b.plural ? 'plural' : undefined;
}

function problemsOf({ source, latest, lastGood }: Tracked): DefinitionProblem[] {
  if (latest === lastGood)
    return latest.warnings.length ? [{ source, reason: 'Flawed', message: latest.warnings.join('; ') }] : [];
  const why = latest instanceof Error ? latest.message : latest.errors.join('; ');
  const unwritable = latest instanceof Error ? 'not served' : 'creates and updates are refused';
  return [
    { source, reason: 'Broken', message: `${lastGood ? 'its last good version stays in force' : unwritable}: ${why}` },
  ];
}
