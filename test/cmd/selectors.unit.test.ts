import { expect } from 'chai';
import fc from 'fast-check';
import { parseSelection, type SelectorOptions } from '../../cmd/selectors.js';
import { selectKinds, selectsPath } from '../../diagnostics/selection.js';

const SERVED = [
  { kind: 'Postgres', plural: 'postgreses', singular: 'postgres', shortNames: ['pg', 'vm'] },
  { kind: 'VM', plural: 'machines', singular: 'machine', shortNames: [] },
];

function selected(args: string[], options: SelectorOptions = {}) {
  const kinds = selectKinds(parseSelection(args, options, ''), SERVED);
  return Object.fromEntries([...kinds].map(([{ kind }, names]) => [kind, [...names]]));
}

describe('selectors', () => {
  it('takes the namespace from -n or -A, or else the default', () => {
    const given = [{}, { namespace: '' }, { namespace: 'a' }, { allNamespaces: true }];
    expect(given.map((options) => parseSelection([], options, 'own').namespace)).to.deep.equal(['own', 'own', 'a', '']);
  });

  it('knows a kind by each of its names, which win over the short name of another', () => {
    const spellings = [
      'Postgres',
      'POSTGRESES',
      'pg',
      'pg.apps',
      'postgres.apps.cozystack.io',
      'Postgres.v1alpha1.apps.cozystack.io',
    ];
    for (const spelling of spellings) expect(selected([spelling]), spelling).to.deep.equal({ Postgres: [] });
    expect(selected(['vm'])).to.deep.equal({ VM: [] });
    expect(selected([])).to.deep.equal({ Postgres: [], VM: [] });
  });

  it('selects the same by KIND,KIND NAME... as by KIND/NAME...', () => {
    const kinds = fc.array(fc.constantFrom('pg', 'Postgres', 'machines.apps'), { minLength: 1, maxLength: 3 });
    const names = fc.array(fc.stringMatching(/^[a-z][a-z0-9.-]{0,5}$/), { minLength: 1, maxLength: 4 });
    const property = fc.property(kinds, names, (kinds, names) => {
      const listed = selected([kinds.join(), ...names]);
      expect(listed).to.deep.equal(selected(kinds.flatMap((kind) => names.map((name) => `${kind}/${name}`))));
      for (const found of Object.values(listed)) expect(found).to.deep.equal([...new Set(names)]);
    });
    fc.assert(property, { seed: 15 });
  });

  it('requires each of several label selectors', () => {
    expect(parseSelection([], { selector: ['a=b', '!c'] }, '').labels.map(({ key }) => key)).to.deep.equal(['a', 'c']);
  });

  it('selects a path and what lies below it', () => {
    const paths = ['talos', 'talos.url', 'talosVersion', 'os.talos'];
    expect(paths.filter((path) => selectsPath(['talos'], path))).to.deep.equal(['talos', 'talos.url']);
    expect(paths.filter((path) => selectsPath([], path))).to.deep.equal(paths);
  });

  const MISTAKES: [string[], SelectorOptions, string][] = [
    [['redis'], {}, '"redis" is no kind'],
    [['pg.example.com'], {}, '"pg.example.com" is no kind'],
    [['pg,'], {}, '"" is no kind'],
    [['pg', 'pg/a'], {}, '"pg" is not KIND/NAME'],
    [['pg/a/b'], {}, '"pg/a/b" is not KIND/NAME'],
    [['pg/'], {}, '"pg/" is not KIND/NAME'],
    [['pg', ''], {}, '"" is no name'],
    [['pg/..'], {}, '".." is no name'],
    [['pg/a'], { selector: ['a=b'] }, 'either a name'],
    [[], { selector: ['a in b'] }, '--selector "a in b"'],
    [[], { namespace: 'A/b' }, '"A/b" is no name of a namespace'],
    [[], { namespace: 'a', allNamespaces: true }, 'not both'],
    [[], { path: [''] }, '--path ""'],
    [[], { path: ['.spec.size'] }, '--path ".spec.size"'],
  ];
  for (const [args, options, message] of MISTAKES) {
    it(`refuses ${JSON.stringify([args, options])}`, () => expect(() => selected(args, options)).to.throw(message));
  }
});
