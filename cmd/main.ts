#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { Command, Option } from 'commander';
import { messageOf } from '../apis/meta/status.js';
import { packageFile } from '../controlplane/system/package-files.js';
import { declareFlags, readFlags, refuseGoFlags } from './serve/parse-flags.js';

// Each command imports its code only when it runs, which keeps --help and --version quick.

/** How doctor, drift and refresh exit on an error. It is not 1, which means that they ran and found something. */
const COULD_NOT_RUN = 2;

/** Resolves to the exit code. */
type Run = (command: Command) => Promise<number>;

const { version } = JSON.parse(readFileSync(packageFile('package.json'), 'utf8')) as { version: string };
const collect = (text: string, earlier: string[] = []): string[] => [...earlier, text];

const program = new Command('cozy-apiserver')
  .description("An aggregated Kubernetes API server for Cozystack's applications, stored as Flux HelmReleases.")
  .version(version)
  .addHelpText('after', '\nRun "cozy-apiserver serve --help" for the flags of the server.');

const serveCommand = declareFlags(program.command('serve', { isDefault: true }))
  .description('serve the API behind a kube-apiserver (the default command)')
  .action(async () => {
    const flags = readFlags(serveCommand.opts(), process.env);
    const { serve } = await import('./serve/run.js');
    process.exit(await serve(flags, version));
  });

program
  .command('dev')
  .description('run etcd, kube-apiserver and this server on loopback, to try it out')
  .option('--reset', 'clear the data of earlier runs')
  .option(
    '--manifests <dir>',
    'load CRDs and definitions from this folder in place of the examples; repeatable',
    collect,
  )
  .argument('[serve flags...]', 'after --, flags for the server')
  .action(async (serveArgs: string[], { reset = false, manifests = [] }: { reset?: boolean; manifests?: string[] }) => {
    const { runDev } = await import('./dev/run.js');
    await runDev({ reset, manifests, serveArgs });
  });

clusterCommand('doctor', async (command) => (await import('./doctor.js')).runDoctor(command.opts()))
  .description('check that the server can do its job in a cluster, and say how to cure what is wrong')
  .option('--as <user>', "the server's account, such as system:serviceaccount:cozy-system:cozystack-api")
  .option('--as-group <group>', 'a group of that account; repeatable', collect)
  .option('--groups <list>', 'API groups that the server serves (default: apps,core,sdn)', collect)
  .addOption(booleanOption('--critical-resources', 'the server runs with that flag'))
  .addOption(booleanOption('--application-defaults', 'the server runs with that flag'))
  .addHelpText('after', '\nExits with 1 if some request would fail, and with 2 if it could not run.');

selectingCommand('drift', 'all', async (command) => (await import('./drift.js')).runDrift(command.args, command.opts()))
  .description("list the applications that lack today's platform defaults")
  .option('--exit-code', 'exit with 1 if there is drift')
  .option(
    '--values <file>',
    'in place of the live Secret: a values.yaml, an application-defaults.yaml or a manifest of the Secret; - for stdin; repeatable',
    collect,
  )
  .addOption(
    booleanOption('--application-defaults', "count the Secret's key application-defaults.yaml (default: true)"),
  )
  .addHelpText('after', '\nExits with 2 if it could not run.');

selectingCommand('refresh', "the context's", async (command) =>
  (await import('./refresh.js')).runRefresh(command.args, command.opts()),
)
  .description("move applications on to today's platform defaults, one after another")
  .option('--dry-run', 'print the plan, and change nothing')
  .option('-y, --yes', 'start without asking')
  .option('--max-unavailable <number>', 'how many applications may be upgrading at once', '1')
  .option('--timeout <duration>', 'how long each application may take to turn Ready', '30m')
  .option('--include-not-ready', 'refresh those that are not Ready too, as to mend one that a bad default broke')
  .option('--remove-withdrawn', 'remove the values for which the platform has no default any more')
  .addHelpText(
    'after',
    '\nExits with 1 if an application failed or timed out, with 2 if it could not run, and with 130 on Ctrl-C.\nRun it again to go on from where it was.',
  );

program.hook('preSubcommand', (_, command) => {
  if (command !== serveCommand) return;
  const [first] = program.args;
  if (first && first !== 'serve' && !first.startsWith('-')) throw new Error(`unknown command '${first}': see --help`);
  refuseGoFlags(program.args, process.env);
});

try {
  await program.parseAsync();
} catch (error) {
  program.error(`error: ${messageOf(error)}`);
}

/** A flag that is true when it stands alone, as the server's are. */
function booleanOption(flag: string, description: string): Option {
  return new Option(`${flag} [bool]`, description).preset('true').argParser(collect);
}

/** Adds a command that selects applications as kubectl does. */
function selectingCommand(name: string, defaultNamespace: string, run: Run): Command {
  return clusterCommand(name, run)
    .argument('[applications...]', 'KIND[,KIND] [NAME...], or KIND/NAME... (default: every kind)')
    .option('-n, --namespace <name>', `look in this namespace (default: ${defaultNamespace})`)
    .option('-A, --all-namespaces', 'look in every namespace')
    .option('-l, --selector <labels>', 'only applications with these labels, such as env=test', collect)
    .option('--path <path>', 'only this field of the spec, and those below it; repeatable', collect);
}

/** Adds a command that is a client of a cluster. */
function clusterCommand(name: string, run: Run): Command {
  return program
    .command(name)
    .option('--kubeconfig <path>', 'the cluster (default: $KUBECONFIG, then ~/.kube/config, then that of the Pod)')
    .option('--context <name>', 'the context of the kubeconfig to use (default: its current-context)')
    .addOption(new Option('-o, --output <format>', 'how to print').choices(['table', 'json']).default('table'))
    .exitOverride(({ exitCode }) => process.exit(exitCode && COULD_NOT_RUN))
    .action(async function (this: Command) {
      // Ignore EPIPE, since a reader such as `head` may close the pipe early.
      for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
      process.exitCode = await run(this).catch((error: unknown) => this.error(`error: ${messageOf(error)}`));
    });
}
