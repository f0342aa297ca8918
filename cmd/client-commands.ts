/** The commands that are clients of a cluster, which `cozy-apiserver` and `kubectl cozy` both have. */
import { readFileSync } from 'node:fs';
import { Option, type Command } from 'commander';
import { packageFile } from '../controlplane/system/package-files.js';
import { addOfflineCommands } from './offline-commands.js';
import { collect, runnable, type Run } from './runnable.js';
import type { Operation, SessionOptions } from './session.js';

// Each command imports its code only when it runs, which keeps --help and --version quick.

export const { version } = JSON.parse(readFileSync(packageFile('package.json'), 'utf8')) as { version: string };

export function addClientCommands(program: Command): void {
  addPlatformCommands(program);
  addApplicationCommands(program);
  addOfflineCommands(program);
}

function addPlatformCommands(program: Command): void {
  clusterCommand(program, 'doctor', async (command) => (await import('./doctor.js')).runDoctor(command.opts()))
    .description('check that the server can do its job in a cluster, and say how to cure what is wrong')
    .option(
      '--as <user>',
      "the server's account, as system:serviceaccount:NAMESPACE:NAME (default: the one found behind the APIService)",
    )
    .option('--as-group <group>', 'a group of that account; repeatable', collect)
    .option('--groups <list>', 'API groups that the server serves (default: apps,core,sdn)', collect)
    .addOption(booleanOption('--critical-resources', 'check a server that runs with this flag'))
    .addOption(booleanOption('--application-defaults', 'check a server that runs with this flag'))
    .addHelpText(
      'after',
      '\nExits with 1 if some request would fail or a definition has an error, and with 2 if it could not run.',
    );

  selectingCommand(program, 'drift', 'all', async (command) =>
    (await import('./drift.js')).runDrift(command.args, command.opts()),
  )
    .description("list the applications that lack today's platform defaults")
    .option('--exit-code', 'exit with 1 if there is drift')
    .option(
      '--values <file>',
      'compare with this file in place of the live Secret: a values.yaml, an application-defaults.yaml or a manifest of the Secret; - for stdin; repeatable',
      collect,
    )
    .addOption(
      booleanOption('--application-defaults', "count the Secret's key application-defaults.yaml (default: true)"),
    )
    .addHelpText('after', '\nExits with 1 if there is drift and --exit-code is given, and with 2 if it could not run.');

  selectingCommand(program, 'refresh', "the context's", async (command) =>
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
      '\nExits with 1 if an application failed or timed out, with 2 if it could not run, and with 130 on Ctrl-C.\nRun it again to go on from where it stopped.',
    );
}

function addApplicationCommands(program: Command): void {
  const status = applicationCommand(program, 'status', async () => (await import('./status.js')).status)
    .description('show how an application is doing and why, or list how all of them are')
    .usage('[options] [KIND/NAME | KIND NAME | KIND[,KIND]]')
    .option('-A, --all-namespaces', 'list those of every namespace')
    .option('-l, --selector <labels>', 'list only those with these labels, such as env=test', collect);

  applicationCommand(program, 'history', async () => (await import('./history.js')).history)
    .description("list the last changes of an application's spec")
    .option('--revision <number>', 'show what this revision changed, with the values')
    .option('--diff', 'show what each revision changed, with the values');

  const undo = applicationCommand(program, 'undo', async () => (await import('./undo.js')).undo)
    .description("go back to an earlier revision of an application's spec")
    .option('--to-revision <number>', 'the revision to restore (default: the one before the present one)')
    .addOption(
      new Option('--dry-run', 'have the server check it, show the diff, and change nothing').conflicts('wait'),
    );
  for (const spelling of ['--dry-run=server', '--dry-run=client']) {
    undo.addOption(new Option(spelling).implies({ dryRun: true }).hideHelp());
  }

  undo.addOption(new Option('--dry-run=none').hideHelp());
  const retry = applicationCommand(program, 'retry', async () => (await import('./retry.js')).retry)
    .description('ask Flux to forget its failures and try an application again')
    .option('--force', 'run a Helm upgrade even if nothing has changed or failed');

  applicationCommand(program, 'suspend', async () => (await import('./suspend.js')).suspend).description(
    'stop Flux from applying changes to an application (for operators)',
  );

  const resume = applicationCommand(program, 'resume', async () => (await import('./suspend.js')).resume).description(
    'let Flux apply changes to an application again (for operators)',
  );

  for (const command of [status, undo, retry, resume]) {
    command
      .option('-w, --wait', 'show the progress until the application is Ready')
      .option('--timeout <duration>', 'how long --wait waits', '30m')
      .addHelpText(
        'after',
        '\nWith --wait, exits with 1 if the application is Stalled, suspended or deleted, or if the time runs out.',
      );
  }
}

/** Adds a command that works on one application. */
function applicationCommand<O extends SessionOptions>(
  program: Command,
  name: string,
  load: () => Promise<Operation<O>>,
): Command {
  const run: Run = async (command) =>
    (await import('./session.js')).runOperation(await load(), program.name(), command.args, command.opts<O>());
  return clusterCommand(program, name, run, ['table', 'json', 'yaml'])
    .argument('[application...]', 'such as postgres/db, or postgres db')
    .usage('[options] (KIND/NAME | KIND NAME)')
    .option('-n, --namespace <name>', "look in this namespace (default: the context's)")
    .addHelpText('after', '\nExits with 2 if it could not run or the server refused it, and with 130 on Ctrl-C.');
}

/** A flag that is true when it stands alone, as the server's are. */
function booleanOption(flag: string, description: string): Option {
  return new Option(`${flag} [bool]`, description).preset('true').argParser(collect);
}

/** Adds a command that selects applications as kubectl does. */
function selectingCommand(program: Command, name: string, defaultNamespace: string, run: Run): Command {
  return clusterCommand(program, name, run)
    .argument('[applications...]', 'KIND[,KIND] [NAME...], or KIND/NAME... (default: every kind)')
    .option('-n, --namespace <name>', `look in this namespace (default: ${defaultNamespace})`)
    .option('-A, --all-namespaces', 'look in every namespace')
    .option('-l, --selector <labels>', 'only applications with these labels, such as env=test', collect)
    .option('--path <path>', 'only this field of the spec, and those below it; repeatable', collect);
}

/** Adds a command that is a client of a cluster. */
function clusterCommand(program: Command, name: string, run: Run, formats = ['table', 'json']): Command {
  return runnable(program, name, run)
    .option('--kubeconfig <path>', 'the cluster (default: $KUBECONFIG, then ~/.kube/config, then that of the Pod)')
    .option('--context <name>', 'the context of the kubeconfig to use (default: its current-context)')
    .addOption(new Option('-o, --output <format>', 'how to print').choices(formats).default('table'));
}
