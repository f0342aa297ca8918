#!/usr/bin/env node
import { Command } from 'commander';
import { messageOf } from '../apis/meta/status.js';
import { addClientCommands, version } from './client-commands.js';
import { collect } from './runnable.js';
import { declareFlags, readFlags, refuseGoFlags } from './serve/parse-flags.js';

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

addClientCommands(program);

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
