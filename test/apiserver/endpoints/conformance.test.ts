import { expect } from 'chai';
import { APPLY_PATCH, JSON_PATCH, MERGE_PATCH } from '../../support/cluster.js';
import { accepting, twins, type Side, type Twins } from './twins.js';

/** The code that both must give, the method and the URL, then the body and the headers. */
type Case = [number, string, (unknown | ((side: Side) => unknown))?, Record<string, string>?];

const type = (contentType: string) => ({ 'content-type': contentType });
const fresh = ({ object }: Side) => object('fresh');
const existing = ({ object }: Side) => object('a');
const YAML = { accept: 'application/yaml' };

// `~` is the collection, and `^` its group and version.
const CASES: Record<string, Case[]> = {
  routes: [
    [200, 'GET ~/'],
    [200, 'GET ~/a/'],
    [200, 'HEAD ~'],
    [200, 'HEAD ~/a'],
    [404, 'HEAD ~/none'],
    [200, 'GET ^/postgreses?limit=1&fieldSelector=metadata.name%3Dnone'],
    [200, 'GET ~/a?watch=true'],
    [404, 'GET ~/none'],
    [404, 'GET ^/postgreses/a'],
    [404, 'GET ^/namespaces/default/nothings'],
    [404, 'POST ^/postgreses', fresh],
    [404, 'DELETE ^/postgreses'],
    [400, 'PUT ~', existing],
    [400, 'PATCH ~', {}, type(MERGE_PATCH)],
    [400, 'GET ~/a%25b'],
    [404, 'GET ~/a%3Fb'],
    [404, 'GET ~/%D1%8F'],
  ],
  'list and get options': [
    [200, 'GET ~?limit=0'],
    [200, 'GET ~?limit=-1'],
    [200, 'GET ~?watch=false&timeoutSeconds=5&unknown=1&labelSelector=&fieldSelector=&resourceVersion='],
    [200, 'GET ~?resourceVersion=0&resourceVersionMatch=NotOlderThan'],
    [200, 'GET ~/a?resourceVersion=0'],
    [400, 'GET ~?limit=many'],
    [400, 'GET ~?limit='],
    [400, 'GET ~?limit=9223372036854775808'],
    [400, 'GET ~?timeoutSeconds=1s'],
    [400, 'GET ~?resourceVersion=x&limit=1'],
    [400, 'GET ~?labelSelector=a%3D%3D%3Db'],
    [400, 'GET ~?fieldSelector=metadata.name'],
    [400, 'GET ~?fieldSelector=spec.replicas%3D2'],
    [400, 'GET ~?continue=nonsense'],
    [400, 'GET ~?continue=nonsense&resourceVersion=5'],
    [400, 'GET ~/a?export=true'],
    [422, 'GET ~?resourceVersionMatch=Exact'],
    [422, 'GET ~?resourceVersionMatch=Exact&resourceVersion=0'],
    [422, 'GET ~?resourceVersionMatch=Newest&resourceVersion=1'],
    [422, 'GET ~?resourceVersionMatch=NotOlderThan&continue=x'],
    [422, 'GET ~?sendInitialEvents=false'],
  ],
  'watch options': [
    [422, 'GET ~?watch=1&sendInitialEvents=true'],
    [422, 'GET ~?watch=1&resourceVersionMatch=NotOlderThan'],
    [422, 'GET ~?watch=1&resourceVersionMatch=Exact&sendInitialEvents=true&resourceVersion=1'],
    [422, 'GET ~?watch=1&continue=x'],
    [400, 'GET ~?watch=1&timeoutSeconds=soon'],
    [400, 'GET ~?watch=1&labelSelector=!'],
    [406, 'GET ~?watch=1', undefined, { accept: 'text/csv' }],
  ],
  'write options': [
    [201, 'POST ~?dryRun=All&dryRun=All&fieldValidation=&fieldManager=%D1%8F+1', fresh],
    [422, 'POST ~?dryRun=true', fresh],
    [422, 'POST ~?dryRun=', fresh],
    [422, 'POST ~?dryRun=All&dryRun=Some', fresh],
    [422, 'POST ~?fieldValidation=strict', fresh],
    [422, 'POST ~?fieldManager=a%0Ab', fresh],
    [422, `PUT ~/a?fieldManager=${'m'.repeat(129)}`, existing],
    [422, 'PATCH ~/a?force=false', {}, type(MERGE_PATCH)],
    [422, 'PATCH ~/a?dryRun=x', existing, type(APPLY_PATCH)],
    [201, 'PATCH ~/fresh?dryRun=All&fieldManager=m&force=true', fresh, type(APPLY_PATCH)],
  ],
  'delete options': [
    [200, 'DELETE ~/a?dryRun=All', undefined, type('application/json')],
    [200, 'DELETE ~/a?dryRun=All', undefined, type('text/plain')],
    [200, 'DELETE ~/a?propagationPolicy=ignored', { dryRun: ['All'], unknown: 1, preconditions: null }],
    [200, 'DELETE ~/a', { kind: 'DeleteOptions', apiVersion: 'v1', dryRun: ['All'] }],
    [200, 'DELETE ~/a', 'dryRun: [All]', type('application/yaml')],
    [200, 'DELETE ~/a?dryRun=All', undefined, accepting('PartialObjectMetadata')],
    [200, 'DELETE ~?dryRun=All'],
    [200, 'DELETE ~?dryRun=All', undefined, accepting('PartialObjectMetadataList')],
    [422, 'DELETE ~/a?propagationPolicy=Later'],
    [422, 'DELETE ~/a?propagationPolicy='],
    [422, 'DELETE ~/a', { propagationPolicy: 'Orphan', orphanDependents: true }],
    [422, 'DELETE ~/a', { dryRun: ['yes'] }],
    [422, 'DELETE ~?dryRun=yes'],
    [400, 'DELETE ~?labelSelector=a+in'],
    [400, 'DELETE ~/a?gracePeriodSeconds=soon'],
    [415, 'DELETE ~/a', 'a=b', type('text/plain')],
  ],
  'request bodies': [
    [201, 'POST ~?dryRun=All', fresh, type('')],
    [201, 'POST ~?dryRun=All', fresh, type('Application/JSON; charset=UTF-8')],
    [201, 'POST ~?dryRun=All', fresh, type('application/yaml')],
    [200, 'PATCH ~/a?dryRun=All', {}, type(`${MERGE_PATCH}; charset=utf-8`)],
    [200, 'GET ~', undefined, type('application/json')],
    [400, 'POST ~', ''],
    [400, 'POST ~', '[]'],
    [400, 'POST ~', 'kind: Postgres'],
    [400, 'PATCH ~/a', '{', type(MERGE_PATCH)],
    [400, 'PATCH ~/a', {}, type(JSON_PATCH)],
    [400, 'PATCH ~/a?fieldManager=m', 'a: [', type(APPLY_PATCH)],
    [415, 'POST ~', fresh, type('application/x-www-form-urlencoded')],
    [415, 'POST ~', fresh, type(MERGE_PATCH)],
    [415, 'PATCH ~/a', {}],
    [415, 'PATCH ~/a', {}, type('constructor')],
  ],
  'forms of the answer': [
    [200, 'GET ~', undefined, YAML],
    [404, 'GET ~/none', undefined, YAML],
    [404, 'GET ~/none', undefined, accepting('Table')],
    [200, 'GET ~', undefined, accepting('Table', 'v1beta1')],
    [200, 'GET ~/a', undefined, accepting('Table')],
    [200, 'GET ~/a', undefined, accepting('PartialObjectMetadata', 'v1beta1')],
    [200, 'GET ~', undefined, accepting('PartialObjectMetadataList')],
    [200, 'GET ~?includeObject=Everything'],
    [400, 'GET ~?includeObject=Everything', undefined, accepting('Table')],
    [201, 'POST ~?dryRun=All', fresh, accepting('Table')],
    [200, 'PATCH ~/a?dryRun=All', {}, { ...type(MERGE_PATCH), ...accepting('PartialObjectMetadata') }],
    [406, 'GET ~', undefined, accepting('PartialObjectMetadata')],
    [406, 'GET ~/a', undefined, accepting('Table', 'v2')],
    [406, 'POST ~', fresh, { accept: 'text/html' }],
  ],
};

const DELIBERATE: Case[] = [
  // Kubernetes 1.34 answers these mistakes of the caller with a 500.
  [400, 'DELETE ~/a', { dryRun: 'All' }],
  [400, 'DELETE ~/a', { preconditions: { uid: 1 } }],
  [400, 'DELETE ~/a', { gracePeriodSeconds: 1.5 }],
  [400, 'DELETE ~/a', { kind: 'Pod', apiVersion: 'v1' }],
  [400, 'DELETE ~/a', '{'],
  [400, 'DELETE ~/a', '[]'],
  [406, 'GET ~/a', undefined, accepting('PartialObjectMetadataList')],
  // A CRD creates the object, though the request was authorized for the name in the URL.
  [405, 'POST ~/a', fresh],
  // A CRD says of both that the object is not found, though it is there.
  [404, 'GET ~/a/logs'],
  [404, 'GET ~/a%2Fb'],
  // The same codes as a CRD's, whose Status has other details or is in protobuf.
  [405, 'OPTIONS ~'],
  [409, 'DELETE ~/a?uid=another'],
  [409, 'DELETE ~/a?resourceVersion=1'],
  [406, 'GET ~/a', undefined, { accept: 'application/vnd.kubernetes.protobuf' }],
];

function titleOf([code, request, ...rest]: Case) {
  const extras = rest.filter((part) => part !== undefined && typeof part !== 'function');
  return [code, 'for', request.slice(0, 90), ...extras.map((part) => JSON.stringify(part))].join(' ');
}

describe('requests, beside a real CRD', () => {
  let t: Twins;
  before(async () => (t = await twins()));

  async function outcome(side: Side, [, request, body, headers]: Case) {
    const [method, url] = request.replace('~', side.path).replace('^', side.root).split(' ');
    const reply = await t.api.send<any>(method, url, typeof body === 'function' ? body(side) : body, headers);
    const { kind, apiVersion, status, reason, details } = reply.body ?? {};
    const causes = details?.causes?.map((cause: any) => `${cause.field} ${cause.reason}`);
    const shape = kind === 'Status' ? { status, reason, about: details?.kind, causes } : {};
    const version = apiVersion === side.apiVersion ? 'its own' : apiVersion;
    return { code: reply.code, type: reply.headers['content-type'], kind, version, ...shape };
  }

  for (const [topic, cases] of Object.entries(CASES)) {
    describe(topic, () => {
      for (const one of cases) {
        it(titleOf(one), async () => {
          const [code] = one;
          const [ours, crd] = await Promise.all([outcome(t.ours, one), outcome(t.crd, one)]);
          expect(crd.code, 'the CRD').to.equal(code);
          // kube-apiserver answers a URL that leads nowhere in plain text, and we with a Status.
          if (crd.type?.startsWith('text/plain')) expect(ours).to.include({ code, reason: 'NotFound' });
          else expect(ours).to.eql(crd);
        });
      }
    });
  }

  describe('where we differ on purpose', () => {
    for (const one of DELIBERATE) {
      it(titleOf(one), async () => expect(await outcome(t.ours, one)).to.include({ code: one[0], status: 'Failure' }));
    }
  });

  after('nothing was stored', async () => {
    const { items } = await t.api.must<any>('get', `${t.ours.path}?fieldSelector=metadata.name!%3Dheld`);
    expect(items.map(({ metadata }: any) => [metadata.name, metadata.generation])).to.eql([['a', 1]]);
  });

  it('answers a delete with a Status, or with the object while a finalizer holds it', async () => {
    for (const { path, object, apiVersion } of [t.ours, t.crd]) {
      const { uid } = (await t.api.must<any>('post', path, object('b'))).metadata;
      const details = { name: 'b', group: apiVersion.split('/')[0], kind: 'postgreses', uid };
      const gone = await t.api.delete(`${path}/b?orphanDependents=false`);
      expect(gone.code).to.equal(200);
      expect(gone.body).to.eql({ kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Success', details });

      await t.api.must('post', path, object('held', {}, { finalizers: ['example.com/hold'] }));
      const replies = [await t.api.delete(`${path}/held?orphanDependents=false`), await t.api.delete(`${path}/held`)];
      expect(replies.map(({ code, body }) => `${code} ${body.kind}`)).to.eql(['202 Postgres', '200 Postgres']);
    }
  });
});
