import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'chai';
import Slugger from 'github-slugger';
import { packageFile } from '../../controlplane/system/package-files.js';
import { GUIDES, pagesIn, textOf, tokensOf } from './pages.js';

const PAGES = ['README.md', ...['docs', 'examples'].flatMap((folder) => pagesIn(folder, { recursive: true }))];
const SOURCES = [
  'apis',
  'apiserver',
  'client',
  'cmd',
  'controllers',
  'controlplane',
  'deploy',
  'diagnostics',
  'examples',
  'hack',
  'openapi',
  'registry',
  'test',
];
const MAX_GUIDE_WORDS = 12_000;

function anchorsOf(page: string) {
  const slugger = new Slugger();
  return tokensOf(page).flatMap((token) => (token.type === 'heading' ? slugger.slug(token.text) : []));
}

/** Where the page's links lead, from the repository's root. Those to other sites are left out. */
function linksOf(page: string) {
  const targets = tokensOf(page).flatMap((token) =>
    token.type === 'link' || token.type === 'image' ? token.href : [],
  );
  return targets
    .filter((target) => !URL.canParse(target))
    .map((target) => (target.startsWith('#') ? page + target : path.join(path.dirname(page), target)));
}

function isBroken(link: string) {
  const [file = '', anchor] = link.split('#');
  return !fs.existsSync(packageFile(file)) || (anchor !== undefined && !anchorsOf(file).includes(anchor));
}

describe('the manual', () => {
  for (const page of PAGES)
    it(`has no broken link in ${page}`, () => expect(linksOf(page).filter(isBroken)).to.deep.equal([]));

  it('has no page that cannot be reached from the README', () => {
    const reached = new Set(['README.md']);
    for (const page of reached) {
      for (const [file] of linksOf(page).map((link) => link.split('#'))) if (PAGES.includes(file!)) reached.add(file!);
    }
    expect(PAGES.filter((page) => !reached.has(page))).to.deep.equal([]);
  });

  it('has every page that a comment or a message names', () => {
    const files = SOURCES.flatMap((folder) =>
      fs.readdirSync(packageFile(folder), { recursive: true, encoding: 'utf8' }).map((name) => path.join(folder, name)),
    ).filter((file) => /\.(ts|yaml|sh|txt)$/.test(file) && !file.includes('node_modules'));
    const named = files.flatMap((file) => textOf(file).match(/\bdocs\/[\w/-]+\.md(#[\w-]+)?/g) ?? []);
    expect(named).not.to.be.empty;
    expect(named.filter(isBroken)).to.deep.equal([]);
  });

  it(`has at most ${MAX_GUIDE_WORDS} words in its guides`, () => {
    expect(GUIDES.map(textOf).join('\n').match(/\S+/g)!.length).to.be.at.most(MAX_GUIDE_WORDS);
  });
});
