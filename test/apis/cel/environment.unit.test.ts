import { expect } from 'chai';
import fc from 'fast-check';
import * as cel from '../../../apis/cel/environment.js';
import { ExactNumber, type Json } from '../../../apis/meta/json.js';
import { TRUE } from './expressions.js';

const { CelError, CostBudget, CostError, toCel } = cel;
const NAMES = ['object', 'variables', 'authorizer'];
const SEEDED = { seed: 5, numRuns: 500 };
const compile = (source: string) => cel.compileCel(source, NAMES);
const failureOf = (promise: Promise<unknown>) =>
  promise.then(() => expect.fail('it succeeded')).catch((error) => error);

function variablesOf(sources: Record<string, string>, bindings: cel.Bindings = {}, budget?: cel.CostBudget) {
  const list = Object.entries(sources).map(([name, source]) => ({ name, program: cel.tryCompileCel(source, NAMES) }));
  return { variables: cel.lazyVariables(list, bindings, budget) };
}

function recordingAuthorizer(
  answer: cel.AccessCheck = async (_, { verb }) => ({ allowed: verb === 'get', reason: verb }),
) {
  const asked: unknown[] = [];
  const authorizer = cel.celAuthorizer({
    user: { username: 'dev', groups: ['team'] },
    requestResource: { group: 'apps.cozystack.io', resource: 'redises', namespace: 'a', name: 'cache' },
    check: (user, attributes) => {
      asked.push({ user: user.username, ...attributes });
      return answer(user, attributes);
    },
  });
  return { authorizer, asked };
}

describe('a CEL program', () => {
  it('tells which variables it mentions', () => {
    const program = compile("[1].all(variables, variables == 1) && object == 'authorizer'");
    expect(NAMES.filter((name) => program.uses(name))).to.eql(['object']);
  });

  it('fails on a variable that is declared but not bound', () => {
    expect(() => compile('object').evaluate({})).to.throw(CelError, 'no such attribute(s): object');
  });

  it('says where a mistake is', () => {
    expect(() => compile('true && // why\n  objet.spec')).to.throw("<input>:2:3: undeclared reference to 'objet'");
  });

  it('reads only the members that it names', () => {
    const object = Object.defineProperty({ a: 1 }, 'b', { enumerable: true, get: () => expect.fail('b was read') });
    expect(compile('object.a').evaluate({ object: toCel(object) })).to.equal(1n);
  });

  it('knows named time zones and their summer time', () => {
    const hours = "['01', '07'].map(m, timestamp('2024-' + m + '-01T12:00:00Z').getHours('Europe/Paris'))";
    expect(compile(`${hours} == [13, 14]`).evaluate({})).to.equal(true);
  });

  it('finds any JSON value equal to its copy, and keeps 64-bit integers', () => {
    const program = compile('object[0] == object[1]');
    const equalsCopy = (value: unknown) =>
      program.evaluate({ object: toCel([value, structuredClone(value)] as Json) }) === true;
    fc.assert(fc.property(fc.jsonValue(), equalsCopy), SEEDED);
    expect(toCel(new ExactNumber('9007199254740993'))).to.equal(9007199254740993n);
  });

  it('reads back any string that it quotes', () => {
    const quote = compile('strings.quote(object)');
    const readsBack = (object: string) => compile(quote.evaluate({ object }) as string).evaluate({}) === object;
    fc.assert(fc.property(fc.string({ unit: 'binary' }), readsBack), SEEDED);
  });

  it('meets damaged expressions with a CelError and nothing else', () => {
    const source = fc.constantFrom(...Object.values(TRUE).flat());
    const scrap = fc.constantFrom(
      '',
      '(',
      ']',
      '.',
      '?',
      "'",
      '\\',
      '-',
      '0',
      'u',
      '%',
      ',',
      'null',
      '😀',
      '99999999999',
    );
    const property = fc.property(source, fc.nat(), fc.nat(3), scrap, (text, at, length, insert) => {
      const cut = at % text.length;
      try {
        compile(text.slice(0, cut) + insert + text.slice(cut + length)).evaluate({ object: toCel({ spec: {} }) });
      } catch (error) {
        expect(error).to.be.instanceOf(CelError).and.not.instanceOf(CostError);
      }
    });
    fc.assert(property, { ...SEEDED, numRuns: 3000 });
  });
});

describe('CEL variables', () => {
  it('see the bindings and the variables before them, but not those after', async () => {
    const bindings = variablesOf(
      { a: 'object + 1', b: 'variables.a * 2', c: 'variables.d', d: 'variables.d' },
      { object: 1n },
    );
    expect(await compile('variables.b').evaluateAsync(bindings)).to.equal(4n);
    for (const name of 'cd') {
      expect((await failureOf(compile(`variables.${name}`).evaluateAsync(bindings))).message).to.include(
        'no such key: d',
      );
    }
  });

  it('fail only the expressions that need them', async () => {
    const bindings = variablesOf({ failing: '1 / 0 == 1', malformed: '(', fine: 'true' });
    expect(await compile('variables.failing || variables.fine').evaluateAsync(bindings)).to.equal(true);
    expect((await failureOf(compile('variables.failing').evaluateAsync(bindings))).message).to.include(
      'composited variable "failing" fails to evaluate: division by zero',
    );
    expect((await failureOf(compile('variables.malformed').evaluateAsync(bindings))).message).to.include(
      '"malformed" fails to compile',
    );
  });

  it('are charged to the budget once, and cannot hide that it ran out', async () => {
    const budget = new CostBudget(1500);
    const bindings = variablesOf({ a: 'size(lists.range(1000)) > 0', b: 'size(lists.range(1000)) > 0' }, {}, budget);
    expect(await compile('variables.a && variables.a').evaluateAsync(bindings, budget)).to.equal(true);
    expect(await failureOf(compile('variables.b || true').evaluateAsync(bindings, budget))).to.be.instanceOf(CostError);
  });
});

describe('the CEL authorizer', () => {
  it('asks about a resource, with selectors', async () => {
    const { authorizer, asked } = recordingAuthorizer();
    const source = `authorizer.group('').resource('pods').subresource('log').namespace('a').name('b')
      .labelSelector('x=1').fieldSelector('spec.nodeName!=n').check('get').allowed()`;
    expect(await compile(source).evaluateAsync({ authorizer })).to.equal(true);
    expect(asked).to.eql([
      {
        ...{ user: 'dev', verb: 'get', group: '', version: '*', resource: 'pods', subresource: 'log' },
        ...{ namespace: 'a', name: 'b', labelSelector: [{ key: 'x', operator: 'In', values: ['1'] }] },
        fieldSelector: [{ key: 'spec.nodeName', operator: 'NotIn', value: 'n' }],
      },
    ]);
  });

  it("asks about the request's own resource, and for a service account", async () => {
    const { authorizer, asked } = recordingAuthorizer();
    const source = `authorizer.requestResource.labelSelector('((').check('scale').reason() +
      authorizer.serviceAccount('n', 's').path('/healthz').check('get').reason()`;
    expect(await compile(source).evaluateAsync({ authorizer })).to.equal('scaleget');
    expect(asked[0]).to.include({ user: 'dev', resource: 'redises', name: 'cache', labelSelector: undefined });
    expect(asked[1]).to.eql({ user: 'system:serviceaccount:n:s', verb: 'get', path: '/healthz' });
  });

  it('asks only what the result needs, once, and charges each check once', async () => {
    const { authorizer, asked } = recordingAuthorizer();
    const budget = new CostBudget(1_100_000);
    const may = (verb: string) => `authorizer.path('/').check('${verb}').allowed()`;
    const bindings = { authorizer, ...variablesOf({ reads: may('get') }, { authorizer }, budget) };
    const source = `(variables.reads || ${may('list')}) && ${may('get')} && !${may('put')}`;
    expect(await compile(source).evaluateAsync(bindings, budget)).to.equal(true);
    expect(asked.map(({ verb }: any) => verb)).to.eql(['get', 'put']);
    expect(await failureOf(compile(may('get')).evaluateAsync(bindings, budget))).to.be.instanceOf(CostError);
  });

  it('shows an error that the check reports, and passes on one that it throws', async () => {
    const reporting = recordingAuthorizer(async () => ({ allowed: false, reason: '', error: 'down' }));
    const source = "[authorizer.path('/').check('get')].all(d, d.errored() && d.error() == 'down')";
    expect(await compile(source).evaluateAsync({ authorizer: reporting.authorizer })).to.equal(true);
    const outage = new Error('down');
    const { authorizer } = recordingAuthorizer(() => Promise.reject(outage));
    expect(await failureOf(compile(`${source} || true`).evaluateAsync({ authorizer }))).to.equal(outage);
  });
});
