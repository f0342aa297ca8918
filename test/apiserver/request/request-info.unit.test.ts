import { expect } from 'chai';
import fc from 'fast-check';
import { isPathSegment } from '../../../apis/meta/names.js';
import { StatusError } from '../../../apis/meta/status.js';
import { allowedMs } from '../../../apiserver/filters/deadline.js';
import { parseRequest } from '../../../apiserver/request/request-info.js';

const THINGS = '/apis/g/v/namespaces/n/things';

describe('the parse of a URL', () => {
  const resources: [string, string, string, object][] = [
    ['GET', '/apis/g/v/things', 'list', { plural: 'things', namespace: '', name: '' }],
    ['HEAD', `${THINGS}/`, 'list', { plural: 'things', namespace: 'n', name: '' }],
    ['GET', `${THINGS}?watch=0`, 'list', {}],
    ['GET', `${THINGS}?watch=yes`, 'watch', {}],
    ['GET', `${THINGS}/a?watch=1`, 'get', { name: 'a' }],
    ['GET', '/apis/g/v/watch/namespaces/n/things/a', 'watch', { namespace: 'n', plural: 'things', name: 'a' }],
    ['GET', '/apis/g/v/namespaces/n', 'get', { plural: 'namespaces', name: 'n' }],
    ['PUT', `${THINGS}/a/status/more`, 'update', { name: 'a', subresource: 'status/more' }],
    ['DELETE', THINGS, 'deletecollection', {}],
    ['DELETE', '/%61pis/g/v/things/a+b%3F', 'delete', { name: 'a+b?' }],
  ];
  for (const [method, url, verb, resource] of resources) {
    it(`reads ${method} ${url} as ${verb}`, () => {
      const info = parseRequest(method, url);
      expect(info.verb).to.equal(verb);
      expect(info.resource).to.include({ group: 'g', version: 'v', ...resource });
    });
  }

  it('gives other paths the method as their verb', () => {
    for (const path of ['/', '/apis', '/apis/g', '/apis/g/v', '/openapi/v3/apis/g/v']) {
      expect(parseRequest('GET', `${path}?watch=1`))
        .to.include({ path, verb: 'get' })
        .and.not.have.property('resource');
    }
  });

  const names = ['a%2Fb', '..', '%2e%2E', '.', '%25', '%', '%zz', '%ff', 'a#b', '/a', 'a?labelSelector=%'];
  for (const url of [...names.map((name) => `${THINGS}/${name}`), '//apis', 'https://host/apis', '*']) {
    it(`refuses ${url}`, () =>
      expect(() => parseRequest('GET', url))
        .to.throw(StatusError)
        .with.property('code', 400));
  }

  it('refuses a method that is no verb, and a write to a watch', () => {
    expect(() => parseRequest('OPTIONS', THINGS))
      .to.throw()
      .with.property('code', 405);
    expect(() => parseRequest('DELETE', '/apis/g/v/watch/things'))
      .to.throw()
      .with.property('code', 405);
  });

  it('gives back any escaped name, or refuses it for its path characters', () => {
    const names = fc.oneof(fc.string({ unit: 'grapheme', minLength: 1 }), fc.stringMatching(/^[a./%?#]{1,4}$/));
    const property = fc.property(names, (name) => {
      const parse = () => parseRequest('GET', `${THINGS}/${encodeURIComponent(name)}`).resource;
      if (isPathSegment(name)) expect(parse()).to.include({ namespace: 'n', name, subresource: '' });
      else expect(parse).to.throw(StatusError);
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

describe("a request's deadline", () => {
  const cases: [string, string, number][] = [
    ['GET', THINGS, 60_000],
    ['DELETE', THINGS, 60_000],
    ['POST', THINGS, 34_000],
    ['PATCH', `${THINGS}/a?timeout=50s`, 34_000],
    ['GET', `${THINGS}?timeout=1.5s`, 1500],
    ['GET', `${THINGS}?timeout=0`, 60_000],
    ['GET', `${THINGS}?timeout=2h`, 60_000],
  ];
  for (const [method, url, ms] of cases) {
    it(`is ${ms} ms for ${method} ${url}`, () => expect(allowedMs(parseRequest(method, url), 60_000)).to.equal(ms));
  }
});
