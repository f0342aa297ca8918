import { Command, InvalidArgumentError, Option } from 'commander';
import { addClientCommands, version } from './client-commands.js';
import type { DevOptions } from './dev/run.js';
import { flagValue } from './flag-value.js';
import { collect } from './runnable.js';
import { integer } from './serve/flag-types.js';
import { declareFlags, readFlags, refuseGoFlags } from './serve/parse-flags.js';

/** The command line of `cozy-apiserver`. docs/reference/commands.md is generated from it. */
export function createProgram(): Command {
  const program = new Command('cozy-apiserver')
    .description("An aggregated Kubernetes API server for Cozystack's applications, stored as Flux HelmReleases.")
    .version(version)
    .addHelpText('after', '\nRun "cozy-apiserver serve --help" for the flags of the server.');
  addServeCommand(program);
  addDevCommand(program);
  addClientCommands(program);
  return program;
}

function addServeCommand(program: Command): void {
  const serveCommand = declareFlags(program.command('serve', { isDefault: true }))
    .description('serve the API behind a kube-apiserver (the default command)')
    .addHelpText(
      'after',
      '\nExits with 0 after SIGTERM or SIGINT, and with 1 on a second signal, or if it cannot start or go on.',
    )
    .action(async () => {
      const flags = readFlags(serveCommand.opts(), process.env);
      const { serve } = await import('./serve/run.js');
      process.exit(await serve(flags, version));
    });

  program.hook('preSubcommand', (_, command) => {
    if (command !== serveCommand) return;
    const [first] = program.args;
    if (first && first !== 'serve' && !first.startsWith('-')) throw new Error(`unknown command '${first}': see --help`);
    refuseGoFlags(program.args, process.env);
  });
}

function addDevCommand(program: Command): void {
  program
    .command('dev')
    .description('run etcd, kube-apiserver and this server on loopback, to try it out')
    .option('--reset', 'clear the data of earlier runs')
    .option(
      '--manifests <dir>',
      'load CRDs and definitions from this folder in place of the examples; repeatable',
      collect,
    )
    .option('--simulate-flux', 'mark releases Ready after a moment, unless an annotation makes one fail or stall')
    .option('--port <number>', "the port in the kubeconfig (default: the last start's, or any free one)", (text) =>
      flagValue('--port', integer(1, 65535), [text]),
    )
    .addOption(
      new Option('--run <command>', 'run this shell command against throw-away data, and exit with its code')
        .argParser((line) => {
          // An unset variable in a pipeline would otherwise pass as a command that succeeds.
          if (line.trim() === '') throw new InvalidArgumentError('It is empty.');
          return line;
        })
        .conflicts('reset'),
    )
    .addHelpText(
      'after',
      '\nThe command of --run gets KUBECONFIG, API_SERVER, TOKEN and CA_FILE, and kubectl on its PATH.\n' +
        'The annotation of --simulate-flux is dev.cozystack.io/simulate, with the value fail or stall.\n\n' +
        'Exits with 1 if the cluster cannot start, or if a part of it dies.\n' +
        "With --run, exits with the command's code, or after a signal with 128 plus the signal's number.",
    )
    .argument('[serve flags...]', 'after --, flags for the server')
    .action(async (serveArgs: string[], options: Omit<DevOptions, 'serveArgs'>) => {
      const { runDev } = await import('./dev/run.js');
      await runDev({ ...options, serveArgs });
    });
}
