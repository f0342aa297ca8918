import { expect } from 'chai';
import { deleteOptionsFromBody, deleteOptionsFromQuery } from '../../../apiserver/request/delete-options.js';
import { parseListOptions, parseWatchOptions } from '../../../apiserver/request/read-options.js';
import { parsePatchOptions, parseWriteOptions } from '../../../apiserver/request/write-options.js';

const query = (text: string) => new URLSearchParams(text);

// What is refused is compared with a real CRD in conformance.test.ts. These are the values of what is accepted.
describe('request options', () => {
  it('gives a list a canonical version, and no limit unless it is positive', () => {
    expect(parseListOptions(query('resourceVersion=007&limit=5&limit=9'))).to.include({
      resourceVersion: '7',
      limit: 5,
    });
    expect(parseListOptions(query('resourceVersion=&limit=-1'))).to.include({
      resourceVersion: undefined,
      limit: undefined,
    });
  });

  it('takes selectors of up to 10,000 terms and values', () => {
    const terms = (count: number) => query(`labelSelector=${Array.from({ length: count }, (_, i) => `!a${i}`)}`);
    expect(parseListOptions(terms(10_000)).labelSelector).to.have.length(10_000);
    expect(() => parseWatchOptions(terms(10_001), '')).to.throw('the limit is 10000');
  });

  it('starts a watch with the current state unless it names a version', () => {
    const initial = (text: string) => parseWatchOptions(query(text), '').sendInitialEvents;
    expect(['', 'resourceVersion=0', 'resourceVersion=5'].map(initial)).to.eql([true, true, undefined]);
    expect(initial('sendInitialEvents=False&resourceVersionMatch=NotOlderThan')).to.equal(false);
  });

  it('ends a watch at its timeout, or else after 30 to 60 minutes', () => {
    const timeout = (text: string) => parseWatchOptions(query(text), '').timeoutMs;
    expect(timeout('timeoutSeconds=7')).to.equal(7000);
    expect(timeout('timeoutSeconds=9999999999')).to.equal(2 ** 31 - 1);
    for (const text of ['', 'timeoutSeconds=0', 'timeout=1s']) expect(timeout(text)).to.be.within(1_800_000, 3_600_000);
  });

  it('names the field manager after the User-Agent', () => {
    const manager = (userAgent?: string) => parseWriteOptions('CreateOptions', query(''), userAgent).fieldManager;
    const sent = (text: string) => Buffer.from(text).toString('latin1');
    expect(manager('kubectl/v1.34.3 (linux/amd64)')).to.equal('kubectl');
    expect(manager(sent('мой\tклиент/1'))).to.equal('мойклиент');
    expect(manager(sent(`a${'я'.repeat(100)}`))).to.equal(`a${'я'.repeat(63)}`);
    expect(manager(undefined)).to.equal('unknown');
  });

  it('reads the options of an apply', () => {
    const options = parsePatchOptions('apply', query('fieldManager=ci&force&dryRun=All&fieldValidation=Strict'), 'x/1');
    const stated = { fieldManager: 'ci', fieldValidation: 'Strict' };
    expect(options).to.eql({ ...stated, stated, force: true, dryRun: true });
  });

  it('reads the same DeleteOptions from a body and from a query', () => {
    const preconditions = { uid: 'u', resourceVersion: '4' };
    const expected = { gracePeriodSeconds: 3, preconditions, propagationPolicy: 'Orphan' };
    const text = 'dryRun=All&gracePeriodSeconds=3&uid=u&resourceVersion=4&propagationPolicy=Orphan';
    const body = { ...expected, dryRun: ['All'], orphanDependents: null, unknown: 1 };
    for (const options of [deleteOptionsFromQuery(query(text)), deleteOptionsFromBody(body)]) {
      expect(options).to.eql({ ...expected, dryRun: true, orphanDependents: undefined });
    }
  });
});
