import fs from 'node:fs';
import path from 'node:path';
import { packageFile } from '../../controlplane/system/package-files.js';
import { NPM_ENV, output, temporaryFolder } from './packaging.js';

export interface Stage {
  /** The folder that stands for its file system. A base image from a registry adds nothing to it. */
  root: string;
  workdir: string;
  env: Record<string, string>;
  user?: string;
  port?: string;
  entrypoint?: string[];
}

const linesOf = (file: string) =>
  fs
    .readFileSync(packageFile(file), 'utf8')
    .split('\n')
    .filter((line) => line && !line.startsWith('#'));

/** Carries out the Dockerfile in plain folders, with this machine's Node. Gives the stages by name, in their order. */
export async function buildWithoutEngine() {
  const context = buildContext();
  const stages = new Map<string, Stage>();
  let stage!: Stage;
  const inStage = (file: string) => path.join(stage.root, path.resolve(stage.workdir, file));

  const instructions: Record<string, (words: string[]) => unknown> = {
    FROM(words) {
      const [base, , name] = words.filter((word) => !word.startsWith('--'));
      // A stage shares the folder of the stage that it starts from, which holds while only the first copies files.
      stage = structuredClone(stages.get(base)) ?? { root: temporaryFolder('image'), workdir: '/', env: {} };
      stages.set(name, stage);
    },
    WORKDIR([folder]) {
      stage.workdir = folder;
      fs.mkdirSync(inStage('.'), { recursive: true });
    },
    COPY(words) {
      const from = words[0].startsWith('--from=') ? stages.get(words.shift()!.slice('--from='.length))!.root : context;
      const target = inStage(words.pop()!);
      for (const source of words.map((word) => path.join(from, word))) {
        const to = fs.statSync(source).isFile() ? path.join(target, path.basename(source)) : target;
        fs.cpSync(source, to, { recursive: true, verbatimSymlinks: true });
      }
    },
    RUN: (words) => output('sh', ['-c', words.join(' ')], { cwd: inStage('.'), env: { ...NPM_ENV, ...stage.env } }),
    ENV([pair]) {
      const [name, value] = pair.split('=');
      stage.env[name] = value.replaceAll('"', '');
    },
    USER: ([user]) => (stage.user = user),
    EXPOSE: ([port]) => (stage.port = port),
    ENTRYPOINT: (words) => (stage.entrypoint = JSON.parse(words.join(' '))),
  };

  for (const [instruction, ...words] of linesOf('Dockerfile').map((line) => line.split(' '))) {
    if (!(instruction in instructions)) throw new Error(`this test cannot carry out ${instruction}`);
    await instructions[instruction](words);
  }
  return stages;
}

function buildContext() {
  const [first, ...exceptions] = linesOf('.dockerignore');
  if (first !== '*' || exceptions.some((line) => !line.startsWith('!'))) {
    throw new Error('this test reads .dockerignore as a list of what is let in');
  }
  const context = temporaryFolder('context');
  for (const name of exceptions.map((line) => line.slice(1))) {
    fs.cpSync(packageFile(name), path.join(context, name), { recursive: true });
  }
  return context;
}
