import { execFile } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'chai';
import { afterRun } from '../support/cleanup.js';
import type { ApiClient, TestCluster } from '../support/cluster.js';
import { application, appsPath, releasesPath } from '../support/objects.js';
import type { RunOptions } from '../support/run.js';

/** npm as a user's shell would run it, without the settings that `npm run` hands down. Its cache spares the network. */
export const NPM_ENV: NodeJS.ProcessEnv = {
  ...Object.fromEntries(
    Object.keys(process.env)
      .filter((name) => /^npm_(package_|lifecycle_|config_(local_prefix|engine_strict|loglevel)$)/.test(name))
      .map((name) => [name, undefined]),
  ),
  PATH: process.env.PATH?.split(path.delimiter)
    .filter((folder) => !folder.includes('node_modules'))
    .join(path.delimiter),
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
};

export function temporaryFolder(purpose: string) {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), `cozy-apiserver-${purpose}-`)));
  afterRun(() => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** The output of a program that has to succeed. It has no time limit but the test's, since an install can be slow. */
export async function output(command: string, args: string[], { cwd, env }: RunOptions = {}) {
  return (await promisify(execFile)(command, args, { cwd, env: { ...process.env, ...env } })).stdout;
}

/** Checks that an installed copy has nothing of hack/, and only JavaScript in dist/. */
export function expectOnlyTheProgram(root: string) {
  const dist = path.join(root, 'dist');
  expect([...fs.readdirSync(root), ...fs.readdirSync(dist)])
    .to.include('cmd')
    .and.not.include('hack');
  const files = fs.readdirSync(dist, { recursive: true, withFileTypes: true }).filter((entry) => !entry.isDirectory());
  expect(files.map(({ name }) => name).filter((name) => !name.endsWith('.js'))).to.be.empty;
}

/** Goes through the parts that are loaded only on first use: validation, CEL, YAML and OpenAPI. */
export async function expectToServe(cluster: TestCluster, server: ApiClient) {
  const namespace = await cluster.namespace();
  const url = appsPath(namespace, 'postgreses');
  const yaml = { 'content-type': 'application/yaml' };
  await server.must('post', url, 'metadata: {name: db}\nspec: {storageClass: fast}', yaml);
  await cluster.admin.must('get', `${releasesPath(namespace)}/postgres-db`);
  const refused = await server.put(`${url}/db`, application('Postgres', 'db', { storageClass: 'slow' }));
  expect(refused.text).to.contain('storageClass is immutable');
  expect((await server.get('/openapi/v2')).text).to.contain('Postgres');
}
