import { expect } from 'chai';
import { testCluster } from '../../support/cluster.js';
import { application, definition } from '../../support/objects.js';
import { until } from '../../support/until.js';

const text = { type: 'string' };
const odd = {
  type: 'object',
  additionalProperties: false,
  properties: {
    size: { type: 'integer', description: 'How big \u007f\u0085\uffff it is.' },
    bare: { type: 'array' },
    tuple: { type: 'array', items: [text, text] },
    either: { type: ['string', 'integer', 'null'], default: null },
    linked: { $ref: '#/definitions/text', type: 'string' },
    open: { additionalProperties: true },
    anything: true,
    lines: { type: 'array', default: [['\n a\nb'], '\ta\n'] },
    ['a\u2028b']: text,
    merged: { type: 'object', default: { '<<': 1 } },
    ['<'.repeat(400)]: text,
    impostor: { type: 'object', 'x-kubernetes-group-version-kind': [{ group: '', version: 'v1', kind: 'ConfigMap' }] },
  },
  definitions: { text },
};

describe("odd definitions in the cluster's OpenAPI documents", () => {
  const escaped = JSON.stringify(odd).replace(
    /[^ -~]/g,
    (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
  const definitions = [definition('Oddity', escaped), definition('OddityList', escaped)];
  let cluster;

  before(async () => {
    cluster = await testCluster();
    for (const one of definitions) await cluster.define(one);
    await cluster.server();
    await until(
      'the merged v2 document',
      async () => (await cluster.admin.get('/openapi/v2')).text.includes('OddityListList'),
      60,
    );
  });

  after(async () => {
    for (const one of definitions) await cluster.undefine(one);
  });

  async function kubectl(command, input?) {
    return (await cluster.mustKubectl(command.split(' '), input)).stdout;
  }

  it('leave v2 readable, for other kinds and for themselves', async () => {
    expect(await kubectl('explain configmap.data -o plaintext-openapiv2')).to.contain('map[string]string');
    expect(await kubectl('explain odditys.spec.size -o plaintext-openapiv2')).to.contain('How big');
  });

  it("let kubectl send another kind's undocumented keys", async () => {
    const namespace = await cluster.namespace();
    const spec = { tuning: 1, resources: { gpu: 1 } };
    for (const [index, command] of ['create', 'apply', 'apply --server-side', 'apply --dry-run=client'].entries()) {
      const answer = await kubectl(
        `${command} -n ${namespace} -o json -f -`,
        application('Postgres', `db${index}`, spec),
      );
      expect(JSON.parse(answer).spec).to.deep.include(spec);
    }
  });

  it('can be explained and applied from v3', async () => {
    expect(await kubectl('explain odditys --recursive')).to.match(/tuple\s+<\[\]/);
    expect(await kubectl('explain odditys.metadata.name')).to.contain('Identifies the object');
    const apply = `apply -n ${await cluster.namespace()} -f -`;
    expect(await kubectl(apply, application('Oddity', 'a', { size: 1 }))).to.contain('created');
    expect(await kubectl(apply, application('Oddity', 'a', { size: 2 }))).to.contain('configured');
  });
});
