import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'chai';
import { testCluster } from '../support/cluster.js';
import { downloadFirst } from '../support/downloads.js';
import { APPS, releasesPath } from '../support/objects.js';
import { run } from '../support/run.js';
import { until } from '../support/until.js';
import { packagesOf, source } from './programs.js';

const EXAMPLE = source('../../examples/typescript-client');
const packages = downloadFirst(() => packagesOf(EXAMPLE));

/** Compiled with the example, and never run. The compiler fails if a marked line is not an error. */
const TYPE_CHECKS = `
import createClient from 'openapi-fetch';
import type { components, paths } from './api.js';

const client = createClient<paths>();
const ONE = '${APPS}/namespaces/{namespace}/postgreses/{name}';
const params = { path: { namespace: 'a', name: 'b' } };

await client.PATCH(ONE, { params, body: { spec: { version: null, size: null, users: { a: null, b: {} } } } });
await client.PATCH(ONE, { params, body: [{ op: 'add', path: '/spec/users', value: { a: {} } }] });
await client.PATCH(\`\${ONE}/scale\`, { params, body: { spec: { replicas: 1 } } });
// @ts-expect-error
await client.PATCH(ONE, { params, body: { spec: { replicas: 'three' } } });
// @ts-expect-error
await client.PATCH(ONE, { params, body: { spec: { version: 'v1' } } });
// @ts-expect-error
await client.PATCH(ONE, { params, body: { spec: { databases: [{ owner: 'a' }] } } });
// @ts-expect-error
[{ op: 'delete', path: '/spec' }] satisfies components['schemas']['JSONPatch'];

const { error } = await client.GET(\`\${ONE}/history\`, { params });
error?.code satisfies number | undefined;
// @ts-expect-error
error?.causes;
`;

describe('the example of a TypeScript client', function () {
  this.timeout(180_000);

  it("compiles with types from the cluster's OpenAPI, and runs", async () => {
    const cluster = await testCluster();
    await cluster.server();
    const { controlPlane: plane, admin } = cluster;
    const namespace = await cluster.namespace();
    const cwd = plane.file('typescript-client');
    for (const file of ['package.json', 'tsconfig.json', 'main.ts'])
      fs.cpSync(path.join(EXAMPLE, file), path.join(cwd, file));
    fs.symlinkSync(await packages(), path.join(cwd, 'node_modules'));
    fs.writeFileSync(path.join(cwd, 'type-checks.ts'), TYPE_CHECKS);
    await until('the aggregator to serve v3', async () => (await admin.get(`/openapi/v3${APPS}`)).code === 200);

    const env = {
      PATH: [path.dirname(plane.binaries.kubectl), process.env.PATH].join(path.delimiter),
      KUBECONFIG: plane.adminKubeconfig,
      API_SERVER: plane.url,
      TOKEN: plane.adminToken,
      NAMESPACE: namespace,
      NODE_EXTRA_CA_CERTS: plane.pki.ca.certFile,
    };
    async function npmRun(script: string) {
      const { status, stdout, stderr } = await run('npm', ['run', '--silent', script], { cwd, env });
      expect(status, `${script}: ${stdout}${stderr}`).to.equal(0);
      return stdout;
    }
    for (const script of ['download', 'generate', 'build']) await npmRun(script);

    expect((await npmRun('start')).trim().split('\n')).to.eql([
      'created typed-example: replicas 1',
      'refused with 422: spec.size',
      'merged: replicas 3, stage removed',
      'patched: replicas 2',
      'deleted typed-example',
    ]);
    expect((await admin.must<any>('get', releasesPath(namespace))).items).to.eql([]);
  });
});
