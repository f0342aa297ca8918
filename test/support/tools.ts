import fs from 'node:fs';
import path from 'node:path';
import { condaSource } from '../../controlplane/binaries/conda.js';
import { findOrInstall, installedTool, type FindOptions } from '../../controlplane/binaries/find.js';
import { onPath, type Source } from '../../controlplane/binaries/source.js';

const PROVIDER = 'terraform-provider-kubernetes';

type Tool = 'kube-controller-manager' | 'helm' | 'actionlint' | 'lua' | 'tofu' | typeof PROVIDER;

/** The path of a program that only some tests need. One that is on PATH is used rather than installed. */
export async function findTool(tool: Tool, { env = process.env, report }: FindOptions = {}) {
  // kube-controller-manager comes with the control plane's own programs.
  const options = { env, report, sources: tool === 'kube-controller-manager' ? undefined : toolSources(env) };
  return installedTool(tool, options) ?? onPath(env, tool) ?? (await findOrInstall([tool], options))[tool];
}

function toolSources(env: NodeJS.ProcessEnv): Source[] {
  const opentofu = condaSource(env, 'opentofu', ['tofu', PROVIDER], ['opentofu=1.11', `${PROVIDER}=3.1`]);
  return [
    condaSource(env, 'helm', ['helm'], ['kubernetes-helm']),
    condaSource(env, 'actionlint', ['actionlint'], ['actionlint', 'shellcheck']),
    condaSource(env, 'lua', ['lua'], ['lua=5.1']),
    { ...opentofu, install: (folder, report) => opentofu.install(folder, report).then(() => linkProvider(folder)) },
  ];
}

/** Links Terraform's provider into `bin`, where tools are looked for. Its package puts it deep in `plugins`. */
function linkProvider(folder: string) {
  const plugins = path.join(folder, 'plugins');
  const files = fs.readdirSync(plugins, { recursive: true, encoding: 'utf8' });
  const program = files.find((file) => path.basename(file).startsWith(PROVIDER));
  if (program) fs.symlinkSync(path.join('..', 'plugins', program), path.join(folder, 'bin', PROVIDER));
}
