import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { packageFile } from '../../../controlplane/system/package-files.js';
import { afterRun } from '../../support/cleanup.js';
import type { RunOptions } from '../../support/run.js';
import { cli } from '../cli.js';

export const PLATFORM = ['--platform', packageFile('examples/dev/definitions')];
export const VALUES = ['--platform', packageFile('examples/dev/values.yaml')];

/** A new folder with these files, in which the commands run and find no kubeconfig. An object is written as JSON. */
export function workspace(files: Record<string, string | Buffer | object>) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'cozy-offline-'));
  afterRun(() => fs.rmSync(folder, { recursive: true }));
  const write = (name: string, content: string | Buffer | object) => {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    const isText = typeof content === 'string' || Buffer.isBuffer(content);
    fs.writeFileSync(path.join(folder, name), isText ? content : JSON.stringify(content, null, 2));
  };
  for (const [name, content] of Object.entries(files)) write(name, content);
  const run = (args: string[], options?: RunOptions) =>
    cli(args, { cwd: folder, env: { KUBECONFIG: path.join(folder, 'none') }, ...options });
  async function validate(...args: string[]) {
    const { status, stdout, stderr } = await run(['validate', ...args, '-o', 'json']);
    if (status === 2) throw new Error(stderr);
    const report = JSON.parse(stdout);
    const places = report.findings.map(({ file, line, column, severity }) => `${file}:${line}:${column} ${severity}`);
    return { status, places, ...report };
  }
  return { folder, write, run, validate };
}

export const list = (items: object[]) => ({ apiVersion: 'v1', kind: 'List', items });

/** A policy on applications and its binding. */
export function policy(name: string, spec: object, binding: object = {}, kind = 'ValidatingAdmissionPolicy') {
  const resourceRules = [
    { apiGroups: ['apps.cozystack.io'], apiVersions: ['*'], resources: ['*'], operations: ['CREATE', 'UPDATE'] },
  ];
  const validating = kind === 'ValidatingAdmissionPolicy';
  const head = { apiVersion: `admissionregistration.k8s.io/${validating ? 'v1' : 'v1beta1'}`, metadata: { name } };
  return [
    { ...head, kind, spec: { matchConstraints: { resourceRules }, ...spec } },
    {
      ...head,
      kind: `${kind}Binding`,
      spec: { policyName: name, ...(validating && { validationActions: ['Deny'] }), ...binding },
    },
  ];
}
