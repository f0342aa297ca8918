import { encodeYaml, jsonAsYaml } from '../apis/codec/yaml-codec.js';
import { formatAge } from '../apis/meta/duration.js';
import { stringify } from '../apis/meta/json.js';

const COLOURS = { red: 31, green: 32, yellow: 33 };

export type Colour = keyof typeof COLOURS;
export type Format = 'table' | 'json' | 'yaml';

export function write(stream: NodeJS.WritableStream, lines: string[]): void {
  stream.write(lines.map((line) => `${line}\n`).join(''));
}

/** A dry run, a write and its repeats give the same Warnings. */
export function onceEach(show: (text: string) => void): (text: string) => void {
  const shown = new Set<string>();
  return (text) => {
    if (!shown.has(text)) show(text);
    shown.add(text);
  };
}

/** Colours a line of standard output, if that is a terminal. */
export function paint(line: string, colour: Colour | undefined): string {
  const { NO_COLOR, TERM } = process.env;
  const wanted = colour && process.stdout.isTTY && !NO_COLOR && TERM !== 'dumb';
  return wanted ? `\x1b[${COLOURS[colour]}m${line}\x1b[0m` : line;
}

/** Neither format holds a control character as it is, although JSON alone would allow some. */
export function encode(value: object, format: 'json' | 'yaml'): string {
  return format === 'json' ? `${jsonAsYaml(stringify(value))}\n` : encodeYaml(value);
}

export function ageCell(time: string | undefined): string {
  return time ? formatAge(Date.now() - Date.parse(time)) : '<unknown>';
}
