import fs from 'node:fs';
import { expect } from 'chai';
import semver from 'semver';

const read = (name: string) => JSON.parse(fs.readFileSync(new URL(`../../${name}`, import.meta.url), 'utf8'));

// .npmrc sets engine-strict, so `npm ci` fails on a version of Node that any one package refuses.
describe('the versions of Node in package.json', () => {
  const { engines } = read('package.json');
  const { '': root, ...packages } = read('package-lock.json').packages;

  it('are those in the lock file', () => {
    expect(root.engines).to.deep.equal(engines);
  });

  it('are accepted by every locked package', () => {
    const refusing = Object.entries<any>(packages)
      .filter(([, locked]) => !semver.subset(engines.node, locked.engines?.node ?? '*'))
      .map(([path, locked]) => `${path} needs ${locked.engines.node}`);
    expect(refusing).to.deep.equal([]);
  });
});
