import { expect } from 'chai';
import fc from 'fast-check';
import { jsonEqual, stringify } from '../../../apis/meta/json.js';
import { applyDefaults } from '../../../openapi/defaulting/defaults.js';
import { dropNulls, nullWarning } from '../../../openapi/defaulting/nulls.js';
import { scenario, SEEDED } from '../generators.js';

const size = { type: 'integer', default: 1 };
const box = { properties: { name: {}, size, plain: {}, open: { ...size, nullable: true } } };
const schema = {
  properties: {
    size,
    box: { ...box, default: {} },
    bare: box,
    list: { items: box },
    map: { additionalProperties: box },
    sizes: { items: size },
    sizeOf: { additionalProperties: size },
    settings: { additionalProperties: { type: 'string', default: '9' }, default: { limit: '100' } },
    labels: { additionalProperties: { type: 'string' }, default: { team: 'a' } },
    free: { default: { remote: { urls: ['a'] } } },
    preset: { properties: { name: {}, box: { ...box, default: {} } }, default: { name: 'a', box: { plain: 1 } } },
  },
};

describe('dropNulls', () => {
  for (const [what, sent, spec, dropped] of [
    ['a field with a default', { size: null, box: null }, {}, ['box', 'size']],
    ['a nested field', { bare: { size: null } }, { bare: {} }, ['bare.size']],
    ['a field of a list item', { list: [{}, { size: null }] }, { list: [{}, {}] }, ['list[1].size']],
    ['a field of a map entry', { map: { a: { size: null } } }, { map: { a: {} } }, ['map.a.size']],
    ['an item with a default, which takes it', { sizes: [2, null] }, { sizes: [2, 1] }, ['sizes[1]']],
    ['an entry with a default, which takes it', { sizeOf: { a: null } }, { sizeOf: { a: 1 } }, ['sizeOf.a']],
  ] as any) {
    it(`drops the null of ${what}`, () => expect(dropNulls(schema, sent)).to.eql({ spec, dropped }));
  }

  for (const [path, sent, spec] of [
    ['settings.limit', { settings: { limit: null } }, { settings: { limit: '100' } }],
    ['free.remote.urls', { free: { remote: { urls: null } } }, { free: { remote: { urls: ['a'] } } }],
    ['preset.name', { preset: { name: null } }, { preset: { name: 'a' } }],
    ['preset.box.plain', { preset: { box: { plain: null } } }, { preset: { box: { plain: 1 } } }],
  ] as any) {
    it(`gives ${path} the value from a parent's default in the place of a new null`, () => {
      expect(dropNulls(schema, sent)).to.eql({ spec, dropped: [path] });
      expect(dropNulls(schema, sent, sent).spec).to.equal(sent);
    });
  }

  it('keeps any other null', () => {
    const sent = {
      bare: null,
      unknown: null,
      box: { plain: null, open: null },
      list: [null],
      map: { a: null },
      labels: { other: null },
      free: { remote: { other: null } },
    };
    expect(dropNulls(schema, sent).spec).to.equal(sent);
  });

  it('keeps a stored null, also in an item that moved, and drops a new one beside it', () => {
    const [a, b] = [{ name: 'a', size: null }, { name: 'b' }];
    const sent = { size: null, box: null, list: [{ ...b, size: null }, a] };
    expect(dropNulls(schema, sent, { size: null, list: [a, b] })).to.eql({
      spec: { size: null, list: [b, a] },
      dropped: ['box', 'list[0].size'],
    });
  });

  it('drops nothing from what was read, and leaves its argument alone', () => {
    const property = fc.property(scenario, ({ schema, stored }) => {
      const read = applyDefaults(schema, stored);
      const text = stringify(read);
      const { spec, dropped } = dropNulls(schema, read);
      expect(jsonEqual(spec, read)).to.equal(dropped.length === 0);
      return stringify(read) === text && dropNulls(schema, read, stored).spec === read;
    });
    fc.assert(property, SEEDED);
  });

  it('names at most eight paths in its Warning', () => {
    const ending = '; treated as unset, the chart default applies';
    expect(nullWarning(['c.d', 'a.b'])).to.equal(`spec: a.b, c.d left empty${ending}`);
    expect(nullWarning([...'abcdefghij'])).to.equal(`spec: a, b, c, d, e, f, g, h left empty (and 2 more)${ending}`);
  });
});
