import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { decodeYaml } from '../../apis/codec/yaml-codec.js';
import { getPath, isObject, type Json } from '../../apis/meta/json.js';
import { messageOf } from '../../apis/meta/status.js';
import { KUBERNETES_VERSION, type Source } from './source.js';

interface Archive {
  url: string;
  sha512: string;
}

const INDEX_URL = 'https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml';
const GO_ARCHITECTURES: Partial<Record<NodeJS.Architecture, string>> = { x64: 'amd64', ppc64: 'ppc64le' };

/** This machine's system and architecture, as the archives' names spell them. */
export const PLATFORM = `${process.platform}-${GO_ARCHITECTURES[process.arch] ?? process.arch}`;

/** The archive that Kubernetes' controller-tools project publishes for testing controllers. */
export function envtestSource(env: NodeJS.ProcessEnv): Source {
  return {
    id: `envtest-${KUBERNETES_VERSION}`,
    title: 'the envtest archive',
    tools: ['etcd', 'kube-apiserver', 'kubectl'],
    async install(folder, report) {
      const archive = await newestArchive(env.ENVTEST_INDEX_URL || INDEX_URL);
      report(`Downloading ${archive.url}. This happens once`);
      const bytes = await download(archive.url);
      const actual = createHash('sha512').update(bytes).digest('hex');
      if (actual !== archive.sha512) {
        throw new Error(`${archive.url} fails its checksum: the index gives SHA-512 ${archive.sha512}, not ${actual}`);
      }
      await unpack(bytes, folder);
    },
  };
}

async function newestArchive(indexUrl: string): Promise<Archive> {
  const releases = getPath(decodeYaml((await download(indexUrl)).toString()).value, ['releases']);
  const archive = Object.keys(isObject(releases) ? releases : {})
    .filter((version) => version.startsWith(`v${KUBERNETES_VERSION}.`) && !version.includes('-'))
    .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }))
    .map((version) => archiveOf(getPath(releases, [version, `envtest-${version}-${PLATFORM}.tar.gz`])))
    .find(Boolean);
  if (!archive) throw new Error(`${indexUrl} lists no Kubernetes ${KUBERNETES_VERSION} archive for ${PLATFORM}`);
  return archive;
}

function archiveOf(entry: Json | undefined): Archive | undefined {
  if (!isObject(entry) || typeof entry.selfLink !== 'string' || typeof entry.hash !== 'string') return undefined;
  return { url: entry.selfLink, sha512: entry.hash };
}

async function download(url: string): Promise<Buffer> {
  try {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`the answer is ${response.status} ${response.statusText}`);
    return Buffer.from(await response.arrayBuffer());
  } catch (error) {
    // fetch says only "fetch failed", and keeps the reason in the cause.
    throw new Error(`cannot download ${url}: ${messageOf((error as Error).cause ?? error)}`, { cause: error });
  }
}

async function unpack(bytes: Buffer, folder: string): Promise<void> {
  const [archive, bin] = [path.join(folder, 'archive.tar.gz'), path.join(folder, 'bin')];
  fs.mkdirSync(bin, { recursive: true });
  fs.writeFileSync(archive, bytes);
  // The programs are in controller-tools/envtest/.
  await promisify(execFile)('tar', ['-xzf', archive, '-C', bin, '--strip-components=2']);
  fs.rmSync(archive);
}
