import fs from 'node:fs';
import { expect } from 'chai';
import { generatedPages } from '../../hack/generate/pages.js';
import { testCluster } from '../support/cluster.js';

describe('the generated pages of the reference', () => {
  let pages: { path: string; text: string }[];
  before(async function () {
    this.timeout(120_000);
    pages = await generatedPages((await testCluster()).controlPlane);
  });

  it('are current', () => {
    for (const { path, text } of pages) {
      expect(fs.readFileSync(path, 'utf8'), `${path} is stale: run "npm run generate"`).to.equal(text);
    }
  });

  it('give the exit codes of every command', () => {
    const { text } = pages.find(({ path }) => path.endsWith('commands.md'))!;
    const sections = text.split(/^## /m).slice(1);
    expect(sections).not.to.be.empty;
    for (const section of sections) expect(section).to.match(/^Exits with \d/m);
  });
});
