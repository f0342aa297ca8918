import type { IncomingMessage, ServerResponse } from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { expect } from 'chai';
import type { Reply } from '../../../controlplane/api-client.js';
import { listen, LOOPBACK } from '../../../controlplane/ports.js';
import type { Replica } from '../../../controlplane/replica.js';
import { afterRun } from '../../support/cleanup.js';
import { SERVER_USER, testCluster, type TestCluster } from '../../support/cluster.js';
import { definition, TWIN_GROUP } from '../../support/objects.js';
import { until } from '../../support/until.js';

export const GROUP = 'apps.cozystack.io';
export const REGISTRATION = '/apis/admissionregistration.k8s.io/v1';

const SCHEMA = {
  type: 'object',
  properties: {
    replicas: { type: 'integer', default: 2, maximum: 9 },
    size: { type: 'string', default: '1Gi' },
    trail: { type: 'string' },
    image: { type: 'string' },
    big: { type: 'integer' },
    args: { type: 'array', items: { type: 'string' } },
    limits: { type: 'object', properties: { cpu: { type: 'string' }, memory: { type: 'string' } } },
    selector: { type: 'object', additionalProperties: { type: 'string' }, 'x-kubernetes-map-type': 'atomic' },
    free: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
    ports: {
      type: 'array',
      'x-kubernetes-list-type': 'map',
      'x-kubernetes-list-map-keys': ['name'],
      items: {
        type: 'object',
        required: ['name'],
        properties: { name: { type: 'string' }, port: { type: 'integer' } },
      },
    },
  },
};
const CREATE_DEFAULTS = JSON.stringify([{ path: 'image', value: 'golden', when: 'has(spec.golden)' }]);
const TURNSTILE = definition('Turnstile', SCHEMA, { 'apps.cozystack.io/create-defaults': CREATE_DEFAULTS });

/** Returns members of the review's `response`, unless it answers by itself. */
export type Answer = (request: any, http: { incoming: IncomingMessage; response: ServerResponse }) => unknown;

export const patching = (...operations: object[]) => ({
  patchType: 'JSONPatch',
  patch: Buffer.from(JSON.stringify(operations)).toString('base64'),
});

/** The turnstiles of one namespace: ours, or those of the real CRD. */
export function side(group: string, namespace: string) {
  return {
    path: `/apis/${group}/v1alpha1/namespaces/${namespace}/turnstiles`,
    object: (name: string | undefined, spec: object = {}, metadata: object = {}) => ({
      apiVersion: `${group}/v1alpha1`,
      kind: 'Turnstile',
      metadata: { name, ...metadata },
      spec,
    }),
  };
}
export type Side = ReturnType<typeof side>;

export function rules(operations = ['*'], more: object = {}) {
  return [{ apiGroups: [GROUP, TWIN_GROUP], apiVersions: ['*'], resources: ['turnstiles'], operations, ...more }];
}

export const only = (namespace: string) => ({ matchLabels: { 'kubernetes.io/metadata.name': namespace } });

let shared: Promise<Stage> | undefined;
export const testStage = () => (shared ??= Stage.start());

/** One kind, served both by us and as a CRD, and a webhook server. Policies and webhooks cover both. */
export class Stage {
  readonly cluster: TestCluster;
  readonly server: Replica;
  readonly admin: TestCluster['admin'];
  port = 0;
  readonly #answers = new Map<string, Answer>();
  readonly #installed: string[] = [];
  readonly #unsettled = new Set<string>();
  #serial = 0;

  static async start(own?: TestCluster) {
    const cluster = own ?? (await testCluster());
    const stage = new Stage(cluster, await cluster.server());
    const params = { apiGroups: [''], resources: ['configmaps'], verbs: ['get', 'list', 'watch'] };
    await cluster.grant(SERVER_USER, [params]);
    await Promise.all([cluster.define(TURNSTILE), cluster.twin(TURNSTILE), stage.#listenFirst()]);
    return stage;
  }

  private constructor(cluster: TestCluster, server: Replica) {
    this.cluster = cluster;
    this.server = server;
    this.admin = cluster.admin;
  }

  /** A policy for one namespace and its Deny binding. Returns the name of both. */
  async policy(namespace: string, { matchConstraints, ...spec }: any, binding: object = {}) {
    const name = this.#name(namespace);
    matchConstraints = { resourceRules: rules(), namespaceSelector: only(namespace), ...matchConstraints };
    await this.#install('validatingadmissionpolicies', name, { spec: { matchConstraints, ...spec } });
    await this.#install('validatingadmissionpolicybindings', name, {
      spec: { policyName: name, validationActions: ['Deny'], ...binding },
    });
    this.#unsettled.add('policy');
    return name;
  }

  /** As `policy`, for a cluster that serves MutatingAdmissionPolicy in v1beta1. */
  async mutatingPolicy(namespace: string, { matchConstraints, ...spec }: any, binding: object = {}) {
    const name = this.#name(namespace);
    matchConstraints = { resourceRules: rules(), namespaceSelector: only(namespace), ...matchConstraints };
    const policy = { spec: { matchConstraints, reinvocationPolicy: 'Never', ...spec } };
    await this.#install('mutatingadmissionpolicies', name, policy, 'v1beta1');
    await this.#install('mutatingadmissionpolicybindings', name, { spec: { policyName: name, ...binding } }, 'v1beta1');
    return name;
  }

  /** A webhook for one namespace; they run in the order of these calls. Returns its name and what it is asked. */
  async webhook(namespace: string, type: string, answer: Answer, { clientConfig, ...more }: any = {}) {
    const configuration = this.#name(namespace);
    const [name, path, asked] = [`${configuration}.example.com`, `/${configuration}`, [] as any[]];
    this.#answers.set(path, (request, http) => (asked.push(request), answer(request, http)));
    const { service, port = this.port, ...client } = clientConfig ?? {};
    const webhook = {
      name,
      clientConfig: {
        ...(service ? { service: { ...service, path, port } } : { url: `https://${LOOPBACK}:${port}${path}` }),
        caBundle: Buffer.from(this.cluster.controlPlane.pki.ca.cert).toString('base64'),
        ...client,
      },
      rules: rules(),
      namespaceSelector: only(namespace),
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
      ...more,
    };
    await this.#install(`${type}webhookconfigurations`, configuration, { webhooks: [webhook] });
    this.#unsettled.add(type);
    return { name, asked };
  }

  /** Waits until both servers have all that was installed: a watch keeps its order, so one last object shows that. */
  async settle() {
    const namespace = await this.cluster.namespace('settled');
    const types = [...this.#unsettled];
    for (const type of types) {
      if (type !== 'policy') await this.webhook(namespace, type, () => ({ warnings: [type] }));
      else await this.policy(namespace, { validations: [{ expression: 'false' }] }, { validationActions: ['Warn'] });
    }
    this.#unsettled.clear();
    for (const { path, object } of [side(GROUP, namespace), side(TWIN_GROUP, namespace)]) {
      const warned = async () => (await this.admin.post(`${path}?dryRun=All`, object('a'))).warnings.length;
      await until(`the configuration to hold for ${path}`, async () => (await warned()) === types.length);
    }
  }

  /** Sends the same to both servers, expects the same answer, and returns ours. `loosely` leaves the wording out. */
  async compare(namespace: string, send: (side: Side) => Promise<Reply<any>>, loosely = false) {
    const [ours, theirs] = await Promise.all([send(side(GROUP, namespace)), send(side(TWIN_GROUP, namespace))]);
    const gist = ({ code, warnings, body }: Reply<any>) => {
      const refusal = loosely ? body.reason : body;
      const outcome = code < 300 ? { spec: body.spec, labels: body.metadata.labels } : refusal;
      return JSON.parse(JSON.stringify({ code, warnings, outcome }).replaceAll(TWIN_GROUP, GROUP));
    };
    expect(gist(ours), `${ours.text}\n${theirs.text}`).to.deep.equal(gist(theirs));
    return ours;
  }

  async metrics() {
    return (await this.server.admin.get('/metrics')).text;
  }

  async clear() {
    await Promise.all(this.#installed.splice(0).map((path) => this.admin.delete(path)));
  }

  #name(namespace: string) {
    return `${namespace}-${String(++this.#serial).padStart(4, '0')}`;
  }

  async #install(plural: string, name: string, fields: object, version = 'v1') {
    const path = `/apis/admissionregistration.k8s.io/${version}/${plural}`;
    await this.admin.must('post', path, { metadata: { name }, ...fields });
    this.#installed.push(`${path}/${name}`);
  }

  /** Starts another webhook server, with this certificate, and returns its port. */
  listen({ cert, key }: { cert: string; key: string }) {
    const server = https.createServer({ cert, key }, (incoming, response) => {
      this.#serve(incoming, response).catch(() => response.destroy());
    });
    afterRun(() => server.close().closeAllConnections());
    return listen(server);
  }

  async #listenFirst() {
    this.port = await this.listen(this.cluster.controlPlane.pki.serving);
  }

  async #serve(incoming: IncomingMessage, response: ServerResponse) {
    const { apiVersion, kind, request } = JSON.parse(await text(incoming));
    response.setHeader('content-type', 'application/json');
    const verdict = await this.#answers.get(incoming.url!.split('?')[0]!)!(request, { incoming, response });
    if (response.headersSent) return;
    response.end(JSON.stringify({ apiVersion, kind, response: { uid: request.uid, allowed: true, ...verdict! } }));
  }
}
