import fs from 'node:fs';
import path from 'node:path';
import { PLATFORM } from '../../controlplane/binaries/envtest.js';
import type { TestCluster } from '../support/cluster.js';
import { downloadFirst } from '../support/downloads.js';
import { run } from '../support/run.js';
import { findTool } from '../support/tools.js';

/** The provider's address in the local mirror, which is the only place where OpenTofu may look for it. */
const PROVIDER_SOURCE = 'mirror.test/local/kubernetes';

const programs = downloadFirst(async () => ({
  tofu: await findTool('tofu'),
  provider: await findTool('terraform-provider-kubernetes'),
}));

/** A folder with an OpenTofu configuration and its state, for the Kubernetes provider and one cluster. */
export class Workspace {
  readonly #folder: string;

  private constructor(folder: string) {
    this.#folder = folder;
  }

  static async create({ controlPlane }: TestCluster) {
    const workspace = new Workspace(fs.mkdtempSync(controlPlane.file('terraform-')));
    await workspace.#mirrorProvider();
    workspace.#write('provider.tf.json', {
      terraform: { required_providers: { kubernetes: { source: PROVIDER_SOURCE } } },
      provider: { kubernetes: { config_path: controlPlane.adminKubeconfig } },
    });
    await workspace.must('init');
    return workspace;
  }

  /** Replaces the configuration: a `kubernetes_manifest` for each manifest, with its key as the resource's name. */
  configure(manifests: Record<string, object>) {
    const resources = Object.entries(manifests).map(([name, manifest]) => [name, { manifest }]);
    this.#write('main.tf.json', { resource: { kubernetes_manifest: Object.fromEntries(resources) } });
  }

  async run(command: string, ...args: string[]) {
    const env = { TF_CLI_CONFIG_FILE: path.join(this.#folder, 'tofurc'), CHECKPOINT_DISABLE: '1', TF_INPUT: '0' };
    return run((await programs()).tofu, [command, '-no-color', ...args], { env, cwd: this.#folder });
  }

  async must(command: string, ...args: string[]) {
    const { status, stdout, stderr } = await this.run(command, ...args);
    if (status !== 0) throw new Error(`tofu ${command} failed:\n${stderr}\n${stdout}`);
    return stdout;
  }

  /** What a plan would do to each resource that it changes, such as `{db: 'update'}`. */
  async plan() {
    return plannedActions(await this.must('plan', '-json'));
  }

  /** Plans and applies. Returns what the plan was. */
  async apply(...args: string[]) {
    return plannedActions(await this.must('apply', '-json', '-auto-approve', ...args));
  }

  async #mirrorProvider() {
    const mirror = path.join(this.#folder, 'mirror');
    // A mirror's layout needs a version. Any will do, since the configuration asks for none.
    const folder = path.join(mirror, PROVIDER_SOURCE, '1.0.0', PLATFORM.replace('-', '_'));
    fs.mkdirSync(folder, { recursive: true });
    fs.symlinkSync((await programs()).provider, path.join(folder, 'terraform-provider-kubernetes'));
    const settings = `provider_installation {\n  filesystem_mirror {\n    path = ${JSON.stringify(mirror)}\n  }\n}\n`;
    fs.writeFileSync(path.join(this.#folder, 'tofurc'), settings);
  }

  #write(file: string, content: object) {
    fs.writeFileSync(path.join(this.#folder, file), JSON.stringify(content));
  }
}

function plannedActions(output: string): Record<string, string> {
  const messages = output
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const changes = messages.filter(({ type }) => type === 'planned_change').map(({ change }) => change);
  return Object.fromEntries(changes.map(({ resource, action }) => [resource.resource_name, action]));
}
