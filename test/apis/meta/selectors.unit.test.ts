import { expect } from 'chai';
import fc from 'fast-check';
import {
  checkSupportedFields,
  exactValue,
  formatFieldSelector,
  matchesFields,
  matchesSelectableFields,
  selectableValues,
  parseFieldSelector,
} from '../../../apis/meta/field-selector.js';
import { getOwn } from '../../../apis/meta/json.js';
import {
  formatLabelSelector,
  matchesLabels,
  parseLabelSelector,
  requirementsOf,
} from '../../../apis/meta/label-selector.js';
import { StatusError } from '../../../apis/meta/status.js';
import { awkwardText, forAll, outcome, refusal, soup } from '../samples.js';

describe('label selectors', () => {
  const labels = { app: 'db', blank: '', size: '10', in: 'notin' };
  for (const [text, expected] of Object.entries({
    '': true,
    ' app == db , size ': true,
    'app=db,size=1': false,
    'app!=db': false,
    'other!=db': true,
    'app in (web, db)': true,
    'app notin (web,db)': false,
    'blank=': true,
    'other=': false,
    'blank in ()': true,
    'blank in (a,)': true,
    'in in (notin)': true,
    '!other': true,
    constructor: false,
    'size>9,size<11': true,
    'size>10': false,
    'app<1': false,
  })) {
    it(`"${text}" ${expected ? 'matches' : 'does not match'}`, () => {
      expect(matchesLabels(parseLabelSelector(text), labels)).to.equal(expected);
    });
  }

  for (const text of ['a,', ',a', '=a', '!a=b', 'a b', 'a in b', 'a in (b', 'a=b=c', 'a>b', 'a>-1', 'a/b/c', 'a=é']) {
    it(`refuses "${text}"`, () => void refusal(() => parseLabelSelector(text)));
  }

  it('answers a long selector with a short message', () => {
    expect(parseLabelSelector(`${'a in (b,c),'.repeat(20_000)}a`)).to.have.length(20_001);
    expect(refusal(() => parseLabelSelector(`${'a-'.repeat(500_000)}=b`)).message).to.have.length.below(400);
  });

  it('reads the selector that an object holds', () => {
    const matchExpressions = [
      { key: 'b', operator: 'NotIn', values: ['2', '1'] },
      { key: 'c', operator: 'DoesNotExist' },
    ];
    const requirements = requirementsOf({ matchLabels: { a: '' }, matchExpressions });
    expect(formatLabelSelector(requirements)).to.equal('a=,b notin (1,2),!c');
    expect(matchesLabels(requirementsOf(undefined), undefined)).to.be.true;
    for (const bad of [{ operator: 'In' }, { operator: 'Exists', values: ['a'] }, { operator: 'Gt', values: ['1'] }]) {
      refusal(() => requirementsOf({ matchExpressions: [{ key: 'a', ...bad }] }));
    }
  });

  it('never lets a value add a requirement', () => {
    refusal(() => formatLabelSelector([{ key: 'a', operator: 'In', values: ['b,c=d'] }]));
  });

  it('gives a 400, or requirements that survive formatting, for any text', () => {
    const check = (text: string) => {
      const result = outcome(() => parseLabelSelector(text));
      if (result instanceof StatusError) expect(result.code).to.equal(400);
      else expect(parseLabelSelector(formatLabelSelector(result))).to.deep.equal(result);
    };
    forAll(soup([...'aa1,,=!()<> /', 'a in (', 'a notin (', 'in', '!='], 6), check, 5000);
  });
});

describe('field selectors', () => {
  it('matches names and namespaces', () => {
    const requirements = parseFieldSelector('metadata.namespace!=b,,metadata.name==a');
    checkSupportedFields(requirements);
    expect(matchesFields(requirements, { name: 'a' })).to.be.true;
    expect(matchesFields(requirements, { name: 'a', namespace: 'b' })).to.be.false;
    expect(matchesFields(requirements, { name: 'b', namespace: 'a' })).to.be.false;
    expect(exactValue(requirements, 'metadata.name')).to.equal('a');
    expect(exactValue(requirements, 'metadata.namespace')).to.be.undefined;
  });

  it('names a field that is not supported', () => {
    const { message } = refusal(() => checkSupportedFields(parseFieldSelector('spec.size=1')));
    expect(message).to.equal('field label not supported: spec.size');
  });

  for (const text of ['a', 'a=b=c', 'a=b\\', 'a=\\b', 'a in (b)']) {
    it(`refuses "${text}"`, () => void refusal(() => parseFieldSelector(text)));
  }

  it('carries any value', () => {
    const value = fc.oneof(awkwardText, soup([...'\\,=!a']));
    const requirement = fc.record({ key: fc.constant('a.b'), operator: fc.constantFrom('In', 'NotIn'), value });
    forAll(fc.array(requirement), (all) => expect(parseFieldSelector(formatFieldSelector(all))).to.deep.equal(all));
  });

  it('gives a 400, or requirements that survive formatting, for any text', () => {
    const check = (text: string) => {
      const result = outcome(() => parseFieldSelector(text));
      if (result instanceof StatusError) expect(result.code).to.equal(400);
      else expect(parseFieldSelector(formatFieldSelector(result))).to.deep.equal(result);
    };
    forAll(soup([...'a\\,=! ', 'a=']), check, 2000);
  });
});

describe('a selector of many terms', () => {
  const value = fc.constantFrom('', '1', '2', '3', 'x');

  it('matches the labels that each of its terms matches', () => {
    const key = fc.constantFrom('a', 'b', 'constructor');
    const term = fc.oneof(
      fc.record({
        key,
        operator: fc.constantFrom('In', 'NotIn'),
        values: fc.array(value, { minLength: 1, maxLength: 4 }),
      }),
      fc.record({ key, operator: fc.constantFrom('Exists', 'DoesNotExist'), values: fc.constant([]) }),
      fc.record({
        key,
        operator: fc.constantFrom('Gt', 'Lt'),
        values: fc.tuple(fc.constantFrom('0', '1', '2', '3', '4')),
      }),
    );
    const holds = ({ operator, values }: any, label: string | undefined) =>
      ({
        In: values.includes(label),
        NotIn: !values.includes(label),
        Exists: label !== undefined,
        DoesNotExist: label === undefined,
        Gt: parseInt(label!) > Number(values[0]),
        Lt: parseInt(label!) < Number(values[0]),
      })[operator as string];
    const padding = parseLabelSelector([...Array(20).keys()].map((index) => `!absent${index}`).join());
    const check = ([terms, labels]: [any[], Record<string, string>]) => {
      const expected = terms.every((one) => holds(one, getOwn(labels, one.key)));
      expect([matchesLabels(terms, labels), matchesLabels([...padding, ...terms], labels)]).to.deep.equal([
        expected,
        expected,
      ]);
    };
    forAll(fc.tuple(fc.array(term, { maxLength: 4 }), fc.dictionary(key, value)), check, 5000);
  });

  it('matches the fields that each of its terms matches', () => {
    const key = fc.constantFrom('metadata.name', 'metadata.namespace', 'other');
    const text = fc.oneof(
      value,
      value.map((end) => 'x'.repeat(63) + end),
    );
    const term = fc.record({ key, operator: fc.constantFrom('In', 'NotIn'), value: text });
    const check = ([terms, name, namespace, other]: [any[], string, string, string]) => {
      const fields: any = { 'metadata.name': name, 'metadata.namespace': namespace, other };
      const expected = terms.every((one) => (fields[one.key] === one.value) === (one.operator === 'In'));
      const values = selectableValues({ other }, ['other']);
      expect(matchesFields(terms, { name, namespace }) && matchesSelectableFields(terms, values)).to.equal(expected);
    };
    forAll(fc.tuple(fc.array(term, { maxLength: 4 }), text, text, text), check, 2000);
  });
});
