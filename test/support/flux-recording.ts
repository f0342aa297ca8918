import fs from 'node:fs';
import { timestamp } from '../../apis/meta/types.js';

// The text form of the states that a HelmRelease went through. test/flux/recording.txt describes it.

export interface Step {
  generation: number;
  suspend: boolean;
  /** Whether Helm's newest revision was deployed, and had the values of this generation. */
  installed: boolean;
  status: Record<string, any>;
}

export const RECORDING = new URL('../flux/recording.txt', import.meta.url);

const STATUS_FIELDS = {
  observed: 'observedGeneration',
  attempted: 'lastAttemptedGeneration',
  action: 'lastAttemptedReleaseAction',
  installFailures: 'installFailures',
  upgradeFailures: 'upgradeFailures',
};

export function formatStep({ generation, suspend, installed, status }: Step) {
  const fields = Object.entries(STATUS_FIELDS).filter(([, field]) => status[field] !== undefined);
  return [
    generation,
    ...(suspend ? ['suspend'] : []),
    ...(installed ? ['installed'] : []),
    ...fields.map(([key, field]) => `${key}=${status[field]}`),
    ...(status.conditions ?? []).map((c: any) => `${c.type}=${c.status}/${c.reason}/${c.observedGeneration}`),
  ].join(' ');
}

export function parseStep(line: string): Step {
  const [generation, ...words] = line.split(' ');
  const status: Step['status'] = { conditions: [] };
  for (const [key, value] of words.filter((word) => word.includes('=')).map((word) => word.split('='))) {
    if (key in STATUS_FIELDS) {
      status[STATUS_FIELDS[key]] = key === 'action' ? value : Number(value);
    } else {
      const [state, reason, observed] = value.split('/');
      status.conditions.push({ type: key, status: state, reason, observedGeneration: Number(observed) });
    }
  }
  return {
    generation: Number(generation),
    suspend: words.includes('suspend'),
    installed: words.includes('installed'),
    status,
  };
}

/** The release after each line. As in Flux, a condition's time moves only when its status or reason does. */
export function releasesOf(lines: string[]): any[] {
  let before: any[] = [];
  return lines.map(parseStep).map(({ generation, suspend, status }, index) => {
    before = status.conditions.map((condition: any) => {
      const same = before.find((one) => ['type', 'status', 'reason'].every((key) => one[key] === condition[key]));
      const lastTransitionTime = same?.lastTransitionTime ?? timestamp(new Date(index * 1000));
      return { ...condition, message: `Flux says ${condition.reason}`, lastTransitionTime };
    });
    return { metadata: { uid: 'u', generation }, spec: { suspend }, status: { ...status, conditions: before } };
  });
}

function readSections() {
  const [header, ...sections] = fs
    .readFileSync(RECORDING, 'utf8')
    .trim()
    .split(/\n+== /);
  const named = sections.map((section) => section.split('\n')).map(([name, ...lines]) => [name, lines] as const);
  return { header, sequences: new Map(named) };
}

/** The lines of each sequence, by its name. */
export const readRecording = () => readSections().sequences;

/** Replaces one sequence, or adds it. */
export function record(name: string, lines: string[]) {
  const { header, sequences } = readSections();
  const sections = [...sequences.set(name, lines)].map(([title, steps]) => [`== ${title}`, ...steps].join('\n'));
  fs.writeFileSync(RECORDING, `${[header, ...sections].join('\n\n')}\n`);
}
