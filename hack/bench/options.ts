import path from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { ROWS } from './results.js';
import { TENANT_ROWS, type TenantRow } from './tenant-rows.js';

const PARTS = [...ROWS.map(({ id }) => id), 'throughput', 'host-requests', 'start', 'validate', 'scale'] as const;
export type Part = (typeof PARTS)[number];

/** What `--only` takes: the parts that compare the contenders, the tenants part, and each row of that. */
const CHOICES = [...PARTS, 'tenants', ...TENANT_ROWS.map(({ id }) => id)];

export interface BenchOptions {
  parts: ReadonlySet<Part>;
  tenantRows: TenantRow[];
  /** The percentage of each row's load that the first tenant sends. */
  tenantLoad: number;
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
  /** The seconds that the peer or the floor may take over one step. */
  peerTimeout: number;
  etcd?: string;
  profile: boolean;
}

/** With fewer, the servers could not each write a separate set of applications. */
const MIN_APPS = 10;

export function parseOptions(argv: string[]): BenchOptions {
  const absolute = (file: string): string => path.resolve(file);
  const append = (value: string, earlier: string[]): string[] => [...earlier, value];
  const command = new Command('npm run bench --')
    .description("Times this server beside a native CRD and, if given, Cozystack's Go server.")
    .option('--peer <path>', "the binary of Cozystack's Go server", absolute)
    .option('--peer-timeout <seconds>', 'how long the Go server may take over one step', atLeast(1), 60)
    .option('--etcd <path>', 'the etcd to run; before 3.5.13, it slows the consistent lists of the CRD', absolute)
    .option('--manifests <dir>', 'CRDs, definitions and sample applications to use; repeatable', append, [])
    .option('--only <parts>', `comma-separated: ${CHOICES.join(', ')}`, parseParts)
    .option('--apps <count>', 'applications of the listed kind', atLeast(MIN_APPS), 2000)
    .option('--scale <count>', 'the same in the scale part', atLeast(MIN_APPS), 20_000)
    .option('--no-scale', 'leave the scale part out')
    .option('--no-tenants', 'leave the tenants part out')
    .option('--tenant-load <percent>', 'the share of its load that the first tenant sends', atLeast(1), 100)
    .option('--watchers <count>', 'watchers of one change; the scale part has five times as many', atLeast(1), 200)
    .option('--samples <count>', 'timed requests for each quick row and contender', atLeast(1), 240)
    .option('--rounds <count>', 'turns over which the samples are spread', atLeast(1), 3)
    .option('--no-gzip', 'do not ask for compressed answers')
    .option('--profile', 'write a CPU profile of this server for each piece of work, in one round', false)
    .option('--out <dir>', 'where the results go', 'bench-results')
    .parse(argv);
  type Flags = Omit<BenchOptions, 'parts' | 'tenantRows' | 'scale'>;
  type Choices = { only?: string[]; scale: number | false; tenants: boolean };
  const { only = CHOICES, scale, tenants, ...flags } = command.opts<Flags & Choices>();
  const parts = new Set(PARTS.filter((part) => only.includes(part) && (part !== 'scale' || scale !== false)));
  const tenantRows = TENANT_ROWS.filter(({ id }) => tenants && (only.includes('tenants') || only.includes(id)));
  if (parts.size + tenantRows.length === 0) command.error('error: these options leave no part to run');
  if (parts.has('scale') && Number(scale) <= flags.apps) command.error('error: --scale must be more than --apps');
  return { ...flags, parts, tenantRows, scale: Number(scale), rounds: flags.profile ? 1 : flags.rounds };
}

function atLeast(minimum: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= minimum) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number of at least ${minimum}.`);
  };
}

function parseParts(text: string): string[] {
  return text.split(',').map((name) => {
    if (CHOICES.includes(name)) return name;
    throw new InvalidArgumentError(`There is no part "${name}". The parts are ${CHOICES.join(', ')}.`);
  });
}
