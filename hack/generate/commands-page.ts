import { Help, type Command } from 'commander';
import { createProgram } from '../../cmd/program.js';
import type { GeneratedFile } from './generated-file.js';
import { code, pageWith, prose, table } from './markdown.js';

const help = new Help();

export function commandsPage(): Promise<GeneratedFile> {
  const { commands } = createProgram();
  const index = commands.map((command) => [
    `[${code(command.name())}](#${command.name()})`,
    prose(command.description()),
  ]);
  return pageWith('docs/reference/commands.md', {
    index: table(['Command', 'What it does'], index),
    commands: commands.map(section).join('\n\n'),
  });
}

function section(command: Command): string {
  const usage = ['```text', help.commandUsage(command), '```'].join('\n');
  const inputs = command.name() === 'serve' ? '[Flags](flags.md) lists its options.' : inputsTable(command);
  const closing = closingHelp(command).split('\n').map(prose).join('\n');
  return [`## ${command.name()}`, `${prose(command.description())}.`, usage, inputs, closing].join('\n\n');
}

function inputsTable(command: Command): string {
  const options = command.options.filter(({ hidden }) => !hidden);
  return table(
    ['Argument or option', 'Meaning'],
    [
      ...command.registeredArguments.map((argument) => [code(argument.name()), prose(argument.description)]),
      ...options.map((option) => {
        // Commander would name a switch's preset, which only says that the switch is true when it stands alone.
        const meaning = option.presetArg === undefined ? help.optionDescription(option) : option.description;
        return [code(option.flags), prose(meaning) + (option.mandatory ? ' (required)' : '')];
      }),
    ],
  );
}

/** What `--help` prints below the options, such as the exit codes. Commander gives that text only by printing it. */
function closingHelp(command: Command): string {
  let text = '';
  command.configureHelp({ formatHelp: () => '' });
  command.configureOutput({ writeOut: (piece) => (text += piece) }).outputHelp();
  return text.trim();
}
