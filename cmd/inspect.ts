import { Option, type Command } from 'commander';
import { messageOf } from '../apis/meta/status.js';

/** The exit code for an error. It is not 1, which means that doctor ran and found a failure. */
const COULD_NOT_RUN = 2;

/** Adds `doctor` and `drift`, which look at a cluster and change nothing. */
export function addInspectCommands(program: Command): void {
  const collect = (text: string, earlier: string[] = []): string[] => [...earlier, text];

  inspectCommand(program, 'doctor', async (command) => (await import('./doctor.js')).runDoctor(command.opts()))
    .description('check that the server can do its job in a cluster, and say how to cure what is wrong')
    .option('--as <user>', "the server's account, such as system:serviceaccount:cozy-system:cozystack-api")
    .option('--as-group <group>', 'a group of that account; repeatable', collect)
    .option('--groups <list>', 'API groups that the server serves (default: apps,core,sdn)', collect)
    .addOption(
      new Option('--critical-resources [bool]', 'the server runs with that flag').preset('true').argParser(collect),
    )
    .addHelpText('after', '\nExits with 1 if some request would fail, and with 2 if it could not run.');

  inspectCommand(program, 'drift', async (command) => (await import('./drift.js')).runDrift(command.opts()))
    .description("list the applications that lack today's platform defaults")
    .option('-n, --namespace <name>', 'look in this namespace (default: all)');
}

function inspectCommand(program: Command, name: string, run: (command: Command) => Promise<number>): Command {
  return program
    .command(name)
    .option('--kubeconfig <path>', 'the cluster (default: $KUBECONFIG, then ~/.kube/config, then that of the Pod)')
    .addOption(new Option('-o, --output <format>', 'how to print').choices(['table', 'json']).default('table'))
    .exitOverride(({ exitCode }) => process.exit(exitCode && COULD_NOT_RUN))
    .action(async (_, command: Command) => {
      // Ignore EPIPE, since a reader such as `head` may close the pipe early.
      process.stdout.on('error', () => {});
      process.exitCode = await run(command).catch((error: unknown) => command.error(`error: ${messageOf(error)}`));
    });
}
