import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import http from 'node:http';
import os from 'node:os';
import path from 'node:path';
import { expect } from 'chai';
import { PLATFORM } from '../../controlplane/binaries/envtest.js';
import { findBinaries } from '../../controlplane/binaries/find.js';
import { listen } from '../../controlplane/ports.js';
import { findTool } from '../support/tools.js';

const TOOLS = ['etcd', 'kube-apiserver', 'kubectl'];

describe('finding the binaries', () => {
  let root: string, env: NodeJS.ProcessEnv, server: http.Server, url: string;
  let files: Record<string, string | Buffer>, requested: string[], steps: string[];

  beforeEach(async () => {
    root = fs.mkdtempSync(path.join(os.tmpdir(), 'cozy binaries-'));
    [files, requested, steps] = [{}, [], []];
    server = http.createServer((request, response) => {
      requested.push(request.url!);
      response.writeHead(request.url! in files ? 200 : 404).end(files[request.url!]);
    });
    url = `http://127.0.0.1:${await listen(server)}`;
    env = { PATH: `${root}/path`, XDG_CACHE_HOME: `${root}/cache`, ENVTEST_INDEX_URL: `${url}/index.yaml` };
  });

  afterEach(() => {
    server.close().closeAllConnections();
    fs.rmSync(root, { recursive: true });
  });

  const find = () => findBinaries({ env, report: (step) => steps.push(step) });
  const failure = () =>
    find().then(
      () => expect.fail('it found them'),
      (error) => error.message,
    );
  const contentOf = (file: string) => fs.readFileSync(file, 'utf8');

  function programs(folder: string, names: string[], content: string) {
    fs.mkdirSync(folder, { recursive: true });
    for (const name of names) fs.writeFileSync(path.join(folder, name), content, { mode: 0o755 });
    return folder;
  }

  /** Publishes an archive for each version, whose programs hold that version as their text. */
  function publish(versions: string[], tools = TOOLS) {
    const entries = versions.map((version) => {
      programs(`${root}/${version}/controller-tools/envtest`, tools, version);
      const archive = execFileSync('tar', ['-czf', '-', '-C', `${root}/${version}`, 'controller-tools']);
      files[`/${version}.tar.gz`] = archive;
      const hash = createHash('sha512').update(archive).digest('hex');
      return `  ${version}:\n    envtest-${version}-${PLATFORM}.tar.gz:\n      hash: ${hash}\n      selfLink: ${url}/${version}.tar.gz\n`;
    });
    files['/index.yaml'] = `releases:\n${entries.join('')}`;
  }

  /** An installer that records its arguments and makes empty programs, and then runs `last`. */
  function installer(name: string, last = '') {
    const script = `#!/bin/sh
      PATH='${process.env.PATH}'
      echo "$*" >> '${root}/calls'
      mkdir -p "$4/bin" && cd "$4/bin" || exit
      for tool in ${TOOLS.join(' ')} kube-controller-manager helm; do echo conda > $tool; chmod +x $tool; done
      ${last}`;
    programs(`${root}/path`, [name], script);
    return () => contentOf(`${root}/calls`).trim().split('\n');
  }

  it('prefers KUBEBUILDER_ASSETS to the cache', async () => {
    publish(['v1.34.0']);
    await find();
    env.KUBEBUILDER_ASSETS = programs(`${root}/assets`, TOOLS, 'assets');
    expect(Object.values(await find()).map(contentOf)).to.deep.equal(['assets', 'assets', 'assets']);
  });

  it('says what KUBEBUILDER_ASSETS lacks, and finds that elsewhere', async () => {
    publish(['v1.34.0']);
    env.KUBEBUILDER_ASSETS = programs(`${root}/assets`, ['etcd', 'kube-apiserver'], 'assets');
    expect(Object.values(await find()).map(contentOf)).to.deep.equal(['assets', 'assets', 'v1.34.0']);
    expect(steps[0]).to.match(/KUBEBUILDER_ASSETS .* has no kubectl/);
  });

  for (const name of ['micromamba', 'mamba', 'conda']) {
    it(`installs from conda-forge with ${name}, once`, async () => {
      const calls = installer(name);
      const [first, second] = [await find(), await find()];
      expect(first.etcd).to.equal(`${root}/cache/cozy-apiserver/conda-kubernetes-1.34/bin/etcd`);
      expect(second).to.deep.equal(first);
      expect(calls()).to.have.length(1);
      expect(calls()[0]).to.contain('conda-forge kubernetes-server=1.34 kubernetes-client=1.34 etcd');
      expect(requested).to.be.empty;
    });
  }

  it('installs once for two callers at the same time', async () => {
    const calls = installer('micromamba');
    const [first, second] = await Promise.all([find(), find()]);
    expect(second).to.deep.equal(first);
    expect(calls()).to.have.length(1);
  });

  it('installs again after an interrupted install, whose lock it takes over', async () => {
    const folder = `${root}/cache/cozy-apiserver/conda-kubernetes-1.34`;
    programs(`${folder}/bin`, TOOLS, 'half written');
    fs.symlinkSync(execFileSync('sh', ['-c', 'echo $$']).toString().trim(), `${folder}.lock`);
    installer('micromamba');
    expect(contentOf((await find()).etcd)).to.equal('conda\n');
  });

  it('installs helm only when it is asked for and not on PATH', async () => {
    const calls = installer('micromamba');
    const options = { env, report: () => {} };
    programs(`${root}/path`, ['helm'], 'mine');
    expect(await findTool('helm', options)).to.equal(`${root}/path/helm`);
    fs.rmSync(`${root}/path/helm`);
    expect(await findTool('helm', options)).to.contain('conda-helm');
    expect(calls()).to.have.length(1);
  });

  it("finds Terraform's provider where its package puts it", async () => {
    const plugin = '../plugins/mirror.test/hashicorp/kubernetes/3.1.0/linux_amd64/terraform-provider-kubernetes_v3.1.0';
    installer(
      'micromamba',
      `cp helm tofu; mkdir -p $(dirname ${plugin}); echo provider > ${plugin}; chmod +x ${plugin}`,
    );
    const provider = await findTool('terraform-provider-kubernetes', { env, report: () => {} });
    expect(contentOf(provider)).to.equal('provider\n');
  });

  it('falls back to the archive when conda fails', async () => {
    installer('conda', 'exit 1');
    publish(['v1.34.0']);
    expect(contentOf((await find()).etcd)).to.equal('v1.34.0');
  });

  it('downloads the newest archive of the pinned version, once', async () => {
    publish(['v1.34.2', 'v1.34.10', 'v1.34.11-rc.0', 'v1.35.0']);
    await find();
    expect(Object.values(await find()).map(contentOf)).to.deep.equal(['v1.34.10', 'v1.34.10', 'v1.34.10']);
    expect(requested).to.deep.equal(['/index.yaml', '/v1.34.10.tar.gz']);
  });

  it('refuses an archive that fails its checksum, and keeps nothing of it', async () => {
    publish(['v1.34.0', 'v1.34.1']);
    files['/v1.34.1.tar.gz'] = files['/v1.34.0.tar.gz'];
    expect(await failure()).to.contain('v1.34.1.tar.gz fails its checksum');
    expect(fs.readdirSync(`${root}/cache/cozy-apiserver`)).to.be.empty;
  });

  it('refuses an archive that lacks a program', async () => {
    publish(['v1.34.0'], ['etcd']);
    expect(await failure()).to.contain('did not bring kube-apiserver, kubectl');
  });

  it('says so when the index has nothing for this machine', async () => {
    publish(['v1.30.0']);
    expect(await failure()).to.contain(`lists no Kubernetes 1.34 archive for ${PLATFORM}`);
  });

  it('says why each source failed, and what to install', async () => {
    installer('micromamba', 'echo no space left; exit 1');
    const message = await failure();
    for (const part of [
      'no space left',
      '/index.yaml: the answer is 404',
      'Install micromamba',
      'KUBEBUILDER_ASSETS',
    ]) {
      expect(message).to.contain(part);
    }
  });
});
