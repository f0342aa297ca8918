import fs from 'node:fs';
import { expect } from 'chai';
import { metricsPage } from '../../hack/generate/metrics-page.js';
import { testCluster } from '../support/cluster.js';

describe('the page of metrics', () => {
  it('lists what a running server declares', async function () {
    this.timeout(120_000);
    const { path, text } = await metricsPage((await testCluster()).controlPlane);
    expect(text).to.match(/`apiserver_request_total` +\| counter +\| .*`code` +\| Requests/);
    expect(fs.readFileSync(path, 'utf8'), `${path} is stale: run "npm run generate"`).to.equal(text);
  });
});
