import type { HostClient } from '../client/client.js';
import { HostFailure } from '../client/errors.js';
import { findCredentials, hostMessageOf, verifiedClient, type ClusterOptions } from '../diagnostics/cluster-reads.js';
import { noSuchApplication, selectKinds, type ApplicationRef, type Selection } from '../diagnostics/selection.js';
import { shellWord } from '../diagnostics/shell-word.js';
import type { Application } from '../registry/apps/mapping.js';
import { ApplicationsApi } from './applications/api.js';
import { awaitVerdict, type Subject, type Verdict } from './applications/verdict.js';
import { flagValue } from './flag-value.js';
import { encode, onceEach, paint, write, type Format } from './output.js';
import { parseSelection, type SelectorOptions } from './selectors.js';
import { wait } from './serve/flag-types.js';
import { oneLine } from './table.js';

export interface SessionOptions extends ClusterOptions, SelectorOptions {
  output: Format;
  wait?: boolean;
  timeout?: string;
}

/** One of the commands that work on an application. Resolves to the exit code. */
export type Operation<O extends SessionOptions = SessionOptions> = (session: Session, options: O) => Promise<number>;

const INTERRUPTED = 130;

const progress = (line: string): void => write(process.stderr, [oneLine(line)]);
export const warn = onceEach((text) => progress(`Warning: ${text}`));

/** `program` is the name by which the user called us. */
export async function runOperation<O extends SessionOptions>(
  operation: Operation<O>,
  program: string,
  args: string[],
  options: O,
): Promise<number> {
  // Each command makes one write at most, so there is nothing to finish.
  for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => process.exit(INTERRUPTED));
  const timeout = options.timeout === undefined ? 0n : flagValue('--timeout', wait('1s'), [options.timeout]);
  try {
    const credentials = await findCredentials(options);
    const selection = parseSelection(args, options, credentials.namespace || 'default');
    const host = await verifiedClient(credentials);
    const api = await ApplicationsApi.discover(host, { signal: new AbortController().signal, warn });
    return await operation(new Session(host, api, selection, { ...options, program, timeout }), options);
  } catch (cause) {
    throw cause instanceof HostFailure ? new Error(oneLine(hostMessageOf(cause)), { cause }) : cause;
  }
}

type Settings = Omit<SessionOptions, 'timeout'> & { program: string; timeout: bigint };

/** One run of such a command: its cluster, what the user has named, and how to answer. */
export class Session {
  readonly host: HostClient;
  readonly api: ApplicationsApi;
  readonly selection: Selection;
  readonly #settings: Settings;

  constructor(host: HostClient, api: ApplicationsApi, selection: Selection, settings: Settings) {
    this.host = host;
    this.api = api;
    this.selection = selection;
    this.#settings = settings;
  }

  /** Throws unless exactly one application is named. */
  get ref(): ApplicationRef {
    const { namespace, targets } = this.selection;
    const name = targets.length === 1 && targets[0]?.name;
    if (!name) throw new Error(`name one application, as KIND/NAME: "${this.#commandLine('status')}" lists them`);
    if (!namespace) throw new Error('a name needs --namespace, and cannot go with --all-namespaces');
    const [type] = selectKinds(this.selection, this.api.kinds).keys();
    return { namespace, kind: type!.kind, name };
  }

  /** The application as kubectl names it: `postgres/db`. */
  get name(): string {
    return `${this.ref.kind.toLowerCase()}/${this.ref.name}`;
  }

  /** Throws if a call has found no application. */
  found<T>(answer: T | undefined): T {
    const { kind, name, namespace } = this.ref;
    if (answer === undefined) throw noSuchApplication(kind, name, namespace);
    return answer;
  }

  async read(): Promise<Application> {
    return this.found(await this.api.get(this.ref));
  }

  /** What to type to run another command on the same application, in the same cluster. */
  suggest(command: string, ...flags: string[]): string {
    return this.#commandLine(command, this.name, ...flags);
  }

  /** Prints the lines for people, or the value for `-o json` and `-o yaml`. */
  print(lines: string[], value?: object): void {
    const { output } = this.#settings;
    if (output === 'table') write(process.stdout, lines);
    else if (value) process.stdout.write(encode(value, output));
  }

  /** Waits with live progress, and says how that ended. */
  async wait(subject: Omit<Subject, 'ref'>): ReturnType<typeof awaitVerdict> {
    const { ref, name } = this;
    const onProgress = (reason: string): void => progress(`${name}: ${reason}`);
    const result = await awaitVerdict(this.api, { ref, ...subject }, { timeout: this.#settings.timeout, onProgress });
    const line = oneLine(`${name} ${result.verdict.message}`);
    if (result.verdict.outcome === 'ready') this.print([paint(line, 'green')]);
    else progress(line);
    return result;
  }

  /** Ends a command that writes: says what it did, waits if that was asked for, and resolves to the exit code. */
  async finish(done: string, report: object, subject: Omit<Subject, 'ref'>): Promise<number> {
    this.print([oneLine(`${this.name} ${done}`)]);
    const verdict = this.#settings.wait ? (await this.wait(subject)).verdict : undefined;
    this.print([], { ...this.ref, ...report, wait: verdict });
    return exitCodeOf(verdict);
  }

  #commandLine(...words: string[]): string {
    const { program, namespace, context, kubeconfig } = this.#settings;
    const given = Object.entries({ '-n': namespace, '--context': context, '--kubeconfig': kubeconfig });
    const flags = given.flatMap(([flag, value]) => (value ? [flag, value] : []));
    return [program, ...[...words, ...flags].map(shellWord)].join(' ');
  }
}

export function exitCodeOf(verdict: Verdict | undefined): number {
  return verdict && verdict.outcome !== 'ready' ? 1 : 0;
}
