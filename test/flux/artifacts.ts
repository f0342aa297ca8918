import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { timestamp } from '../../apis/meta/types.js';
import { installObjects } from '../../controlplane/manifests.js';
import { listen, LOOPBACK } from '../../controlplane/ports.js';
import { afterRun } from '../support/cleanup.js';
import type { TestCluster } from '../support/cluster.js';
import { SOURCE_GROUP } from './crds.js';

/** Texts by their paths. */
export type Files = Record<string, string>;

/** Does source-controller's part. Returns a function that publishes files as an ExternalArtifact, and its revision. */
export async function serveArtifacts({ admin, controlPlane }: TestCluster) {
  const archives = new Map<string, Buffer>();
  const server = http.createServer(({ url = '' }, response) => {
    response.writeHead(archives.has(url) ? 200 : 404).end(archives.get(url));
  });
  const origin = `http://${LOOPBACK}:${await listen(server)}`;
  afterRun(() => server.close());

  return async function publish(namespace: string, name: string, files: Files) {
    const archive = archiveOf(files, fs.mkdtempSync(controlPlane.file('artifact-')));
    const hash = createHash('sha256').update(archive).digest('hex');
    const [file, digest] = [`${hash}.tar.gz`, `sha256:${hash}`];
    archives.set(`/${file}`, archive);

    const apiVersion = `${SOURCE_GROUP}/v1`;
    await installObjects(admin, [{ apiVersion, kind: 'ExternalArtifact', metadata: { namespace, name }, spec: {} }]);
    const artifact = { url: `${origin}/${file}`, path: file, digest, revision: digest, lastUpdateTime: timestamp() };
    await admin.must('patch', `/apis/${apiVersion}/namespaces/${namespace}/externalartifacts/${name}/status`, {
      status: { artifact },
    });
    return artifact.revision;
  };
}

function archiveOf(files: Files, folder: string) {
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), text);
  }
  // The variable keeps the tar of macOS from adding files of its own.
  const env = { ...process.env, COPYFILE_DISABLE: '1' };
  return execFileSync('tar', ['-czf', '-', ...Object.keys(files)], { cwd: folder, env });
}
