import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { expect } from 'chai';
import { WebSocket } from 'ws';
import { until } from '../../support/until.js';
import { openWatch } from '../../support/watch.js';
import { accepting, twins, type Twins } from './twins.js';

const STREAMING = 'sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true';

describe('watches over HTTP and WebSocket', () => {
  let t: Twins;
  let serial = 0;
  const touch = (path: string) => t.api.must<any>('patch', path, { metadata: { labels: { n: String(++serial) } } });

  before(async () => (t = await twins()));

  async function collect(url: string, count: number, headers = {}, meanwhile?: () => unknown) {
    const watch = await openWatch<any>(t.api, url, headers);
    await until('the first event', () => watch.events.length > 0);
    await meanwhile?.();
    await until(`${count} events`, () => watch.events.length >= count);
    watch.stop();
    return watch.events;
  }

  function connect({ port, tls, headers }: Twins['api'], url: string, protocols: string[] = []) {
    const socket = new WebSocket(`wss://127.0.0.1:${port}${url}`, protocols, { ...tls, headers } as any);
    const messages: any[] = [];
    socket.on('message', (data, binary) => messages.push(binary ? 'binary' : JSON.parse(String(data))));
    return { socket, messages };
  }

  it('sends its headers before any event, never compresses, and ends cleanly at its timeout', async () => {
    const url = `${t.ours.path}?watch=1&labelSelector=none&timeoutSeconds=1`;
    const response = await t.api.open('GET', url, undefined, { 'accept-encoding': 'gzip' });
    expect([response.statusCode, response.complete]).to.eql([200, false]);
    expect(response.headers)
      .to.include({ 'content-type': 'application/json' })
      .and.not.have.property('content-encoding');
    expect(await text(response)).to.equal('');
  });

  it('sends Tables, with the columns in the first alone, as a CRD does', async () => {
    for (const { path } of [t.ours, t.crd]) {
      const events = await collect(`${path}?watch=1&resourceVersion=0`, 2, accepting('Table'), () =>
        touch(`${path}/a`),
      );
      const shapes = events.map(({ type, object }) => [type, object.kind, object.columnDefinitions?.length > 0]);
      expect(shapes).to.eql([
        ['ADDED', 'Table', true],
        ['MODIFIED', 'Table', false],
      ]);
      const { metadata, rows } = events[1].object;
      expect([rows[0].cells[0], rows[0].object.metadata.resourceVersion]).to.eql(['a', metadata.resourceVersion]);
    }
  });

  it('converts every event for a metadata client, bookmarks included', async () => {
    const events = await collect(`${t.ours.path}?watch=1&${STREAMING}`, 2, accepting('PartialObjectMetadata'));
    expect(events.map(({ type }) => type)).to.eql(['ADDED', 'BOOKMARK']);
    for (const { object } of events) {
      expect(object).to.have.keys('kind', 'apiVersion', 'metadata');
      expect(object).to.include({ kind: 'PartialObjectMetadata', apiVersion: 'meta.k8s.io/v1' });
    }
    expect(events[1].object.metadata.annotations).to.eql({ 'k8s.io/initial-events-end': 'true' });
  });

  it('gives each watcher of one change its own form and type', async () => {
    const { resourceVersion } = (await t.api.must<any>('get', t.ours.path)).metadata;
    const url = `${t.ours.path}?watch=1&resourceVersion=${resourceVersion}`;
    const watches = await Promise.all([
      openWatch<any>(t.api, url),
      openWatch<any>(t.api, url, accepting('PartialObjectMetadata')),
      openWatch<any>(t.api, `${url}&labelSelector=n%3D${serial + 1}`),
    ]);
    await touch(`${t.ours.path}/a`);
    await until('the change', () => watches.every(({ events }) => events.length > 0));
    watches.forEach((watch) => watch.stop());
    const seen = watches.map(({ events: [{ type, object }] }) => `${type} ${object.kind}`);
    expect(seen).to.eql(['MODIFIED Postgres', 'MODIFIED PartialObjectMetadata', 'ADDED Postgres']);
  });

  it('sends an error as a Status, whatever form was asked for', async () => {
    const [event] = await collect(`${t.ours.path}?watch=1&resourceVersion=1`, 1, accepting('Table'));
    expect(event.type).to.equal('ERROR');
    expect(event.object).to.include({ kind: 'Status', code: 410, reason: 'Expired' });
  });

  it('serves the legacy paths, for one object too', async () => {
    await t.api.must('post', t.ours.path, t.ours.object('b'));
    const legacy = t.ours.path.replace('/namespaces/', '/watch/namespaces/');
    const names = (events: any[]) => events.map(({ object }) => object.metadata.name);
    expect(names(await collect(legacy, 2))).to.eql(['a', 'b']);
    expect(names(await collect(`${legacy}/b`, 2, {}, () => touch(`${t.ours.path}/b`)))).to.eql(['b', 'b']);
    expect((await t.api.get(`${legacy}/b?fieldSelector=metadata.name%3Da`)).code).to.equal(400);
    expect((await t.api.delete(`${legacy}/b`)).code).to.equal(405);
  });

  it('counts the events that it sends', async () => {
    const pattern = /^apiserver_watch_events_total\{.*resource="postgreses".*\} [1-9]/m;
    expect((await t.server.admin.get('/metrics')).text).to.match(pattern);
  });

  it('sends one text message an event over a WebSocket, ignores input, and closes at the timeout', async () => {
    const url = `${t.ours.path}?watch=1&fieldSelector=metadata.name%3Da&timeoutSeconds=2`;
    const { socket, messages } = connect(t.api, url, ['chosen', 'other']);
    const closed = once(socket, 'close');
    await once(socket, 'open');
    socket.send('ignored');
    socket.ping();
    await once(socket, 'pong');
    await touch(`${t.ours.path}/a`);
    expect([(await closed)[0], socket.protocol]).to.eql([1000, 'chosen']);
    expect(messages.map(({ type }) => type)).to.eql(['ADDED', 'MODIFIED']);
  });

  it('closes a WebSocket that sends a large message', async () => {
    const { socket } = connect(t.server.admin, `${t.ours.path}?watch=1`);
    await once(socket, 'open');
    socket.send('x'.repeat(10_000));
    expect((await once(socket, 'close'))[0]).to.equal(1009);
  });

  it('refuses a WebSocket with a Status', async () => {
    const refusal = async (api: Twins['api'], query: string) => {
      const [, response] = await once(connect(api, `${t.ours.path}?${query}`).socket, 'unexpected-response');
      return JSON.parse(await text(response)).code;
    };
    expect(await refusal(t.server.as('stranger'), 'watch=1')).to.equal(403);
    expect(await refusal(t.api, 'watch=1&limit=x')).to.equal(400);
    const keyless = await t.server.admin.get(`${t.ours.path}?watch=1`, { connection: 'Upgrade', upgrade: 'websocket' });
    expect(keyless.body).to.include({ code: 400 });
  });

  it('cuts off a consumer that stops reading, with no gap in what it got, and delays no other', async () => {
    const path = `${t.ours.path}/large`;
    const made = await t.api.must<any>('post', t.ours.path, t.ours.object('large', { note: 'x'.repeat(900_000) }));
    const url = `${t.ours.path}?watch=1&resourceVersion=${made.metadata.resourceVersion}`;
    const stalled = await t.server.admin.open('GET', url);
    const healthy = await openWatch<any>(t.server.admin, url, accepting('PartialObjectMetadata'));
    const versions: string[] = [];
    // More than the buffers of both ends of a connection hold.
    while (versions.length < 14) versions.push((await touch(path)).metadata.resourceVersion);
    await until('the other watcher', () => healthy.events.length === versions.length);
    await until('the cut', async () =>
      /^cozy_apiserver_stalled_watches_total\{/m.test((await t.server.admin.get('/metrics')).text),
    );
    healthy.stop();

    let received = '';
    stalled.on('data', (chunk) => (received += chunk)).on('error', () => {});
    await until('the end of the stream', () => stalled.closed);
    const got = received
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line).object.metadata.resourceVersion);
    expect(got.length).to.be.below(versions.length);
    expect(got).to.eql(versions.slice(0, got.length));
    await t.api.must('delete', path);
  });
});
