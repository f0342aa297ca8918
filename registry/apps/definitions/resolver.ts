import type { ApplicationDefinition } from '../../../apis/cozystack/types.js';
import { messageOf } from '../../../apis/meta/status.js';
import { parseDefinition, type Definition } from './definition.js';
import type { ReleaseFlags } from './release-settings.js';

export interface DefinitionProblem {
  source: ApplicationDefinition;
  /** `Broken` stops writes, or keeps an older version in force; `Conflict` is not served; `Flawed` is served. */
  reason: 'Broken' | 'Conflict' | 'Flawed';
  message: string;
}

export interface Resolution {
  /** Sorted by plural. A definition that has not changed is the same object as before. */
  served: Definition[];
  problems: DefinitionProblem[];
}

interface History {
  source: ApplicationDefinition;
  latest: Definition | Error;
  lastGood?: Definition;
  /** Orders definitions that were created within the same second. */
  firstVersion: number;
}

/** Decides which definitions are in force. It remembers each one's last good version. */
export class DefinitionResolver {
  readonly #flags: ReleaseFlags;
  #histories = new Map<string | undefined, History>();

  constructor(flags: ReleaseFlags) {
    this.#flags = flags;
  }

  resolve(sources: Iterable<ApplicationDefinition>): Resolution {
    this.#histories = new Map([...sources].map((source) => [source.metadata.uid, this.#advance(source)]));
    const served: Definition[] = [];
    const problems: DefinitionProblem[] = [];
    for (const history of [...this.#histories.values()].sort(oldestFirst)) {
      const { source, latest, lastGood } = history;
      const definition = lastGood ?? (latest instanceof Error ? undefined : latest);
      const rival = definition && served.find((other) => clash(definition, other));
      if (rival) {
        const message = `not served: the older definition ${rival.source.metadata.name} has the same ${clash(definition, rival)}`;
        problems.push({ source, reason: 'Conflict', message });
        continue;
      }
      if (definition) served.push(definition);
      problems.push(...problemsOf(history));
    }
    return { served: served.sort((a, b) => (a.plural < b.plural ? -1 : 1)), problems };
  }

  #advance(source: ApplicationDefinition): History {
    const { uid, resourceVersion } = source.metadata;
    const known = this.#histories.get(uid);
    if (known && known.source.metadata.resourceVersion === resourceVersion) return known;
    const latest = this.#parse(source);
    const lastGood = latest instanceof Error || latest.faults.length ? known?.lastGood : latest;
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

function oldestFirst(a: History, b: History): number {
  const created = ({ source }: History): number => Date.parse(source.metadata.creationTimestamp ?? '');
  return created(a) - created(b) || a.firstVersion - b.firstVersion;
}

function clash(a: Definition, b: Definition): 'kind' | 'plural' | undefined {
  if (a.kind.toLowerCase() === b.kind.toLowerCase()) return 'kind';
  return a.plural === b.plural ? 'plural' : undefined;
}

function problemsOf({ source, latest, lastGood }: History): DefinitionProblem[] {
  if (latest === lastGood)
    return latest.flaws.length ? [{ source, reason: 'Flawed', message: latest.flaws.join('; ') }] : [];
  const why = latest instanceof Error ? latest.message : latest.faults.join('; ');
  const unwritable = latest instanceof Error ? 'not served' : 'creates and updates are refused';
  return [
    { source, reason: 'Broken', message: `${lastGood ? 'its last good version stays in force' : unwritable}: ${why}` },
  ];
}
