import { randomUUID } from 'node:crypto';
import http from 'node:http';
import { json } from 'node:stream/consumers';
import type { JsonObject } from '../../apis/meta/json.js';
import { messageOf } from '../../apis/meta/status.js';
import type { KubeObject } from '../../apis/meta/types.js';
import { APPLY_PATCH } from '../../controlplane/api-client.js';
import type { ControlPlane } from '../../controlplane/control-plane.js';
import { installObjects } from '../../controlplane/manifests.js';
import { until } from '../../controlplane/system/until.js';
import { RECORD_FORMAT } from '../../registry/backing/records.js';
import { fitAnnotations, readOwners } from '../../registry/generic/fieldmanager/record.js';
import {
  collectionPath,
  cycle,
  manifestOf,
  objectPath,
  releasePath,
  RELEASES,
  type Application,
} from './application.js';
import { APPS_GROUP, CRD_GROUP, MAIN_KIND, nativeCrd, type Kind, type SampleApplication } from './catalog.js';
import { concurrently } from './concurrently.js';
import { randomDigest, reconcile } from './flux.js';

export const PER_NAMESPACE = 50;
/** Where applications are created and then removed again. */
export const SCRATCH_NAMESPACE = 'tenant-scratch';
export const FIELD_MANAGER = 'bench';

const TEMPLATE_NAMESPACE = 'tenant-templates';
const OTHER_KINDS_SHARE = 0.25;

/** A sample, and the text that the host stores for it in each group. */
interface Template {
  application: Application;
  release: string;
  native: string;
}

type Resource = { group: string; plural: string };

/**
 * The applications of a run. Each sample is written once through the API, and copies of what the host stored for it
 * go straight into etcd, which is many times quicker than four API writes for each.
 */
export class Population {
  /** Those of the main kind, 50 to a namespace. */
  readonly main: Application[] = [];
  readonly others: Application[] = [];
  readonly #plane: ControlPlane;
  readonly #templates: Template[] = [];
  readonly #agent = new http.Agent({ keepAlive: true });

  constructor(plane: ControlPlane) {
    this.#plane = plane;
  }

  get kinds(): Kind[] {
    return [...new Set([...this.main, ...this.others].map(({ kind }) => kind))];
  }

  /** Needs our server behind the aggregator. Returns a note on each sample that had to be left out. */
  async learn(samples: SampleApplication[]): Promise<string[]> {
    await this.#createNamespaces([TEMPLATE_NAMESPACE, SCRATCH_NAMESPACE]);
    const kinds = new Set(samples.map(({ kind }) => kind));
    const crds = new Map([...kinds].map((kind) => [kind, installObjects(this.#plane.admin, [nativeCrd(kind)])]));
    await Promise.allSettled(crds.values());
    const notes = [];
    for (const [index, sample] of samples.entries()) {
      try {
        await crds.get(sample.kind);
        const application = { ...sample, namespace: TEMPLATE_NAMESPACE, name: `sample-${index}` };
        this.#templates.push(await this.#writeTemplate(application));
      } catch (error) {
        if (sample.kind.kind === MAIN_KIND) throw error;
        notes.push(`A sample ${sample.kind.kind} was left out: ${messageOf(error)}`);
      }
    }
    const releases = collectionPath(RELEASES.group, RELEASES, TEMPLATE_NAMESPACE);
    for (const { metadata } of (await this.#plane.admin.must<{ items: KubeObject[] }>('get', releases)).items) {
      await this.#plane.admin.must('patch', `${releases}/${metadata.name}`, { metadata: { finalizers: null } });
    }
    await this.#clear(TEMPLATE_NAMESPACE, new Set(this.#templates.map(({ application }) => application.kind)));
    return notes;
  }

  /** `count` of the main kind and a quarter as many of the others, as releases and as objects of the CRDs. */
  async load(count: number): Promise<void> {
    const main = await this.#extendMain(count);
    const templates = this.#templates.filter(({ application }) => application.kind.kind !== MAIN_KIND);
    const others = Array.from({ length: templates.length && Math.ceil(count * OTHER_KINDS_SHARE) }, (_, index) =>
      copyOf(cycle(templates, index), index, index % Math.ceil(count / PER_NAMESPACE)),
    );
    this.others.push(...others.map(({ application }) => application));
    await this.#store([...main, ...others], ['release', 'native']);
  }

  /** Brings the main kind up to `count`, as releases only. */
  async grow(count: number): Promise<void> {
    await this.#store(await this.#extendMain(count), ['release']);
  }

  clearScratch(): Promise<void> {
    return this.#clear(SCRATCH_NAMESPACE, [cycle(this.main, 0).kind]);
  }

  async #clear(namespace: string, kinds: Iterable<Kind>): Promise<void> {
    await this.#plane.admin.must('delete', collectionPath(RELEASES.group, RELEASES, namespace));
    for (const kind of kinds) await this.#plane.admin.must('delete', collectionPath(CRD_GROUP, kind, namespace));
  }

  async #writeTemplate(application: Application): Promise<Template> {
    const { admin } = this.#plane;
    const apply = (group: string): Promise<JsonObject> => {
      const path = `${objectPath(group, application)}?fieldManager=${FIELD_MANAGER}`;
      return admin.must('patch', path, manifestOf(group, application), APPLY_PATCH);
    };
    await apply(APPS_GROUP);
    await reconcile(admin, application);
    await apply(CRD_GROUP);
    const { status } = await admin.must('get', objectPath(APPS_GROUP, application));
    const native = await admin.must('patch', `${objectPath(CRD_GROUP, application)}/status`, { status });
    const release = await admin.must('get', releasePath(application));
    return { application, release: JSON.stringify(release), native: JSON.stringify(native) };
  }

  async #extendMain(count: number): Promise<Copy[]> {
    const templates = this.#templates.filter(({ application }) => application.kind.kind === MAIN_KIND);
    const copies = Array.from({ length: count }, (_, index) =>
      copyOf(cycle(templates, index), index, Math.floor(index / PER_NAMESPACE)),
    ).slice(this.main.length);
    for (const { application } of copies) this.main.push(application);
    await this.#createNamespaces([...new Set(copies.map(({ application }) => application.namespace))]);
    return copies;
  }

  #createNamespaces(names: string[]): Promise<void> {
    const namespaces = names.map((name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } }));
    return installObjects(this.#plane.admin, namespaces);
  }

  async #store(copies: Copy[], forms: ('release' | 'native')[]): Promise<void> {
    const newest = new Map<string, number>();
    await concurrently(copies, 16, async (copy) => {
      for (const form of forms) {
        const resource = form === 'release' ? RELEASES : { group: CRD_GROUP, plural: copy.application.kind.plural };
        const revision = await this.#put(resource, storedObject(copy, form));
        const path = collectionPath(resource.group, resource);
        newest.set(path, Math.max(revision, newest.get(path) ?? 0));
      }
    });
    for (const [path, revision] of newest) {
      const query = `resourceVersion=${revision}&resourceVersionMatch=NotOlderThan&fieldSelector=metadata.name%3Dnone`;
      await until(`the host's cache of ${path}`, () => this.#plane.admin.must('get', `${path}?${query}`), 600);
    }
  }

  /** One key a request, since objects that share a transaction would share a resourceVersion. */
  async #put({ group, plural }: Resource, object: KubeObject): Promise<number> {
    const key = btoa(`/registry/${group}/${plural}/${object.metadata.namespace}/${object.metadata.name}`);
    const value = Buffer.from(JSON.stringify(object)).toString('base64');
    const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
      http
        .request(`${this.#plane.etcdUrl}/v3/kv/put`, { method: 'POST', agent: this.#agent }, resolve)
        .on('error', reject)
        .end(JSON.stringify({ key, value }));
    });
    const answer = (await json(response)) as { header?: { revision: string }; message?: string };
    if (!answer.header) throw new Error(`etcd refused a write: ${answer.message}`);
    return Number(answer.header.revision);
  }
}

interface Copy {
  template: Template;
  application: Application;
  index: number;
}

function copyOf(template: Template, index: number, namespaceIndex: number): Copy {
  const name = `app-${String(index).padStart(5, '0')}`;
  const namespace = `tenant-n${String(namespaceIndex).padStart(3, '0')}`;
  return { template, index, application: { ...template.application, name, namespace } };
}

/** What differs between real applications differs between the copies too, so that no cache can share it. */
function storedObject({ template, application, index }: Copy, form: 'release' | 'native'): KubeObject {
  const text = template[form]
    .replaceAll(template.application.name, application.name)
    .replaceAll(TEMPLATE_NAMESPACE, application.namespace)
    .replace(/sha256:[0-9a-f]{64}/g, (digest) => (form === 'release' ? randomDigest() : digest));
  const object = JSON.parse(text) as KubeObject;
  const { resourceVersion, ...metadata } = object.metadata;
  const owners = readOwners(RECORD_FORMAT, metadata.annotations);
  if (owners) {
    const time = new Date(Date.now() - index * 60_000).toISOString().replace(/\.\d+/, '');
    metadata.annotations = fitAnnotations(RECORD_FORMAT, {
      annotations: metadata.annotations ?? {},
      entries: owners.entries.map((entry) => ({ ...entry, time })),
      shape: owners.shape,
      warn: console.error,
    });
  }
  return { ...object, metadata: { ...metadata, uid: randomUUID() } };
}
