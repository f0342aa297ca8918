import path from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { ROWS } from './results.js';

const PARTS = [...ROWS.map(({ id }) => id), 'throughput', 'host-requests', 'start', 'scale'] as const;
export type Part = (typeof PARTS)[number];

export interface BenchOptions {
  parts: ReadonlySet<Part>;
  apps: number;
  /** How many applications the scale part grows to. */
  scale: number;
  watchers: number;
  samples: number;
  rounds: number;
  gzip: boolean;
  manifests: string[];
  out: string;
  peer?: string;
  etcd?: string;
  profile: boolean;
}

/** With fewer, our server and the peer could not each write a separate set of applications. */
const MIN_APPS = 10;

export function parseOptions(argv: string[]): BenchOptions {
  const absolute = (file: string): string => path.resolve(file);
  const append = (value: string, earlier: string[]): string[] => [...earlier, value];
  const command = new Command('npm run bench --')
    .description("Times this server beside a native CRD and, if given, Cozystack's Go server.")
    .option('--peer <path>', "the binary of Cozystack's Go server", absolute)
    .option('--etcd <path>', 'the etcd to run; before 3.5.13, it slows the consistent lists of the CRD', absolute)
    .option('--manifests <dir>', 'CRDs, definitions and sample applications to use; repeatable', append, [])
    .option('--only <parts>', `comma-separated: ${PARTS.join(', ')}`, parseParts)
    .option('--apps <count>', 'applications of the listed kind', atLeast(MIN_APPS), 2000)
    .option('--scale <count>', 'the same in the scale part', atLeast(MIN_APPS), 20_000)
    .option('--no-scale', 'leave the scale part out')
    .option('--watchers <count>', 'watchers of one change; the scale part has five times as many', atLeast(1), 200)
    .option('--samples <count>', 'timed requests for each quick row and contender', atLeast(1), 240)
    .option('--rounds <count>', 'turns over which the samples are spread', atLeast(1), 3)
    .option('--no-gzip', 'do not ask for compressed answers')
    .option('--profile', 'write a CPU profile of this server for each piece of work, in one round', false)
    .option('--out <dir>', 'where the results go', 'bench-results')
    .parse(argv);
  type Flags = Omit<BenchOptions, 'parts' | 'scale'> & { only?: Part[]; scale: number | false };
  const { only = PARTS, scale, ...flags } = command.opts<Flags>();
  const parts = new Set(only.filter((part) => part !== 'scale' || scale !== false));
  if (parts.has('scale') && Number(scale) <= flags.apps) command.error('error: --scale must be more than --apps');
  return { ...flags, parts, scale: Number(scale), rounds: flags.profile ? 1 : flags.rounds };
}

function atLeast(minimum: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= minimum) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number of at least ${minimum}.`);
  };
}

function parseParts(text: string): Part[] {
  return text.split(',').map((name) => {
    const part = PARTS.find((one) => one === name);
    if (!part) throw new InvalidArgumentError(`There is no part "${name}". The parts are ${PARTS.join(', ')}.`);
    return part;
  });
}
