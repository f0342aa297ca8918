/** The commands that need no cluster, which `cozy-apiserver` and `kubectl cozy` both have. */
import { Option, type Command } from 'commander';
import { collect, runnable } from './runnable.js';
import { declareSomeFlags } from './serve/parse-flags.js';
import type { ServeFlags } from './serve/flags.js';

/** The flags of the server on which its verdict depends. */
const VERDICT_FLAGS = ['specValidation', 'specValidationExemptGroups'] satisfies (keyof ServeFlags)[];
const RELEASE_FLAGS = [
  'helmreleaseInterval',
  'helmreleaseRetryInterval',
  'helmreleaseInstallTimeout',
  'helmreleaseUpgradeTimeout',
  'helmreleaseMaxHistory',
] satisfies (keyof ServeFlags)[];

export function addOfflineCommands(program: Command): void {
  const validate = runnable(program, 'validate', async (command) =>
    (await import('./validate.js')).runValidate(command.args, command.opts()),
  )
    .description("give the server's verdict on manifests of applications and definitions, with no cluster")
    .option('--previous <path>', 'the manifests as they were, so that each is judged as an update; repeatable', collect)
    .option('--strict', 'exit with 1 on a Warning too')
    .addOption(new Option('-o, --output <format>', 'how to print').choices(['text', 'json', 'github']).default('text'))
    .addHelpText('after', '\nExits with 1 on a refusal, and with 2 if it could not run or found nothing to check.');
  addWriteOptions(validate, VERDICT_FLAGS);

  const render = runnable(program, 'render', async (command) =>
    (await import('./render.js')).runRender(command.args, command.opts()),
  )
    .description('print the HelmReleases that a create of these applications would store, with no cluster')
    .option('--values-only', 'print only the values of one application, as "helm template -f -" takes them')
    .addOption(new Option('-o, --output <format>', 'how to print').choices(['yaml', 'json']).default('yaml'))
    .addHelpText('after', '\nExits with 1 on a refusal, and with 2 if it could not run or found nothing to render.');
  addWriteOptions(render, [...VERDICT_FLAGS, ...RELEASE_FLAGS]);

  const schemas = runnable(program, 'schemas', async (command) =>
    (await import('./schemas.js')).runSchemas(command.opts()),
  )
    .description('write a JSON Schema for each kind of application, for editors and kubeconform')
    .requiredOption('--out <dir>', 'where to write apps.cozystack.io/<kind>_v1alpha1.json')
    .option('--strict', 'make the schemas refuse the unknown keys of a spec, of which the server only warns')
    .addHelpText('after', '\nExits with 1 if a definition is broken, and with 2 if it could not run or found none.');
  addPlatformOptions(schemas);
}

function addPlatformOptions(command: Command): void {
  command
    .option(
      '--platform <path>',
      'a file or folder with ApplicationDefinitions, the values Secret and admission policies; repeatable (default: read the cluster)',
      collect,
    )
    .addOption(
      new Option('--kubeconfig <path>', 'the cluster to read (default: as kubectl finds it)').conflicts('platform'),
    )
    .addOption(new Option('--context <name>', 'the context of the kubeconfig to use').conflicts('platform'));
}

function addWriteOptions(command: Command, flags: (keyof ServeFlags)[]): void {
  addPlatformOptions(command);
  command
    .argument('<path...>', 'JSON or YAML files, folders, or - for standard input')
    .option(
      '-n, --namespace <name>',
      "the namespace of a manifest that names none (default: the context's, or default)",
    )
    .option('--as <user>', 'who sends the manifests, as policies see it')
    .option('--as-group <group>', 'a group of that user; repeatable', collect);
  addSwitch(
    command,
    'application-defaults',
    "count the Secret's key application-defaults.yaml (default: if it is there)",
  );
  addSwitch(command, 'allow-owner-references', 'act as a server that runs with this flag');
  declareSomeFlags(command, flags);
}

/** Like a boolean flag of the server, except that it never takes the path after it for its value. */
function addSwitch(command: Command, name: string, description: string): void {
  const option = new Option(`--${name}`, description);
  command.addOption(option);
  for (const value of [true, false])
    command.addOption(new Option(`--${name}=${value}`).implies({ [option.attributeName()]: value }).hideHelp());
}
