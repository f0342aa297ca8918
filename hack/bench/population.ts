import { randomUUID } from 'node:crypto';
import { APPS_GROUP } from '../../apis/apps/release.js';
import { HELM_RELEASES } from '../../apis/helm/types.js';
import type { JsonObject } from '../../apis/meta/json.js';
import { messageOf } from '../../apis/meta/status.js';
import { objectKey, timestamp, type KubeObject } from '../../apis/meta/types.js';
import { concurrently } from '../../client/concurrency/concurrently.js';
import { APPLY_PATCH } from '../../controlplane/api-client.js';
import type { ControlPlane } from '../../controlplane/control-plane.js';
import { installObjects } from '../../controlplane/manifests.js';
import { until } from '../../controlplane/system/until.js';
import { RECORD_FORMAT } from '../../registry/backing/records.js';
import { fitAnnotations, readOwners } from '../../registry/generic/fieldmanager/record.js';
import { collectionPath, cycle, manifestOf, objectPath, releasePath, type Application } from './application.js';
import { crdFor, MAIN_KIND, type Kind, type SampleApplication } from './catalog.js';
import { putKey } from './etcd-gateway.js';
import { randomDigest, reconcile } from './flux.js';
import { TWIN_GROUP } from './twin-crd.js';

/** Where applications are created and then removed again. */
export const SCRATCH_NAMESPACE = 'tenant-scratch';
export const FIELD_MANAGER = 'bench';

const PER_NAMESPACE = 50;
const TEMPLATE_NAMESPACE = 'tenant-templates';
const OTHER_KINDS_SHARE = 0.25;

/** A sample application, and the JSON that kube-apiserver stored for it in each form. */
interface Template {
  application: Application;
  release: string;
  twin: string;
}

/** An application is stored twice: as a HelmRelease, and as an object of the twin CRD. */
type Form = 'release' | 'twin';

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

  constructor(plane: ControlPlane) {
    this.#plane = plane;
  }

  get kinds(): Kind[] {
    return [...new Set([...this.main, ...this.others].map(({ kind }) => kind))];
  }

  /** Writes each sample through our server, and keeps what was stored. Returns a note on each that was refused. */
  async recordTemplates(samples: SampleApplication[]): Promise<string[]> {
    await this.#createNamespaces([TEMPLATE_NAMESPACE, SCRATCH_NAMESPACE]);
    const kinds = new Set(samples.map(({ kind }) => kind));
    const crds = new Map([...kinds].map((kind) => [kind, installObjects(this.#plane.admin, [crdFor(kind)])]));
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
    const releases = collectionPath(HELM_RELEASES.group, HELM_RELEASES, TEMPLATE_NAMESPACE);
    for (const { metadata } of (await this.#plane.admin.must<{ items: KubeObject[] }>('get', releases)).items) {
      await this.#plane.admin.must('patch', `${releases}/${metadata.name}`, { metadata: { finalizers: null } });
    }
    await this.#clear(TEMPLATE_NAMESPACE, new Set(this.#templates.map(({ application }) => application.kind)));
    return notes;
  }

  /** Stores `count` applications of the main kind and a quarter as many of the other kinds, in both forms. */
  async load(count: number): Promise<void> {
    const main = await this.#extendMain(count);
    const templates = this.#templates.filter(({ application }) => application.kind.kind !== MAIN_KIND);
    const others = Array.from({ length: templates.length && Math.ceil(count * OTHER_KINDS_SHARE) }, (_, index) =>
      copyOf(cycle(templates, index), index, index % Math.ceil(count / PER_NAMESPACE)),
    );
    this.others.push(...others.map(({ application }) => application));
    await this.#store([...main, ...others], ['release', 'twin']);
  }

  /** Brings the main kind up to `count`, as releases only. */
  async grow(count: number): Promise<void> {
    await this.#store(await this.#extendMain(count), ['release']);
  }

  /** The release that our server would send to the host in order to create the application. */
  releaseOf(application: Application): JsonObject {
    const template = this.#templates.find((one) => one.application.spec === application.spec);
    if (!template) throw new Error(`${application.name} is not a copy of a sample`);
    const { metadata, status, ...release } = storedObject({ template, application, index: 0 }, 'release');
    const { name, labels, annotations } = metadata;
    return { ...release, metadata: { name, labels, annotations } };
  }

  clearScratch(): Promise<void> {
    return this.#clear(SCRATCH_NAMESPACE, [cycle(this.main, 0).kind]);
  }

  async #clear(namespace: string, kinds: Iterable<Kind>): Promise<void> {
    await this.#plane.admin.must('delete', collectionPath(HELM_RELEASES.group, HELM_RELEASES, namespace));
    for (const kind of kinds) await this.#plane.admin.must('delete', collectionPath(TWIN_GROUP, kind, namespace));
  }

  async #writeTemplate(application: Application): Promise<Template> {
    const { admin } = this.#plane;
    const apply = (group: string): Promise<JsonObject> => {
      const path = `${objectPath(group, application)}?fieldManager=${FIELD_MANAGER}`;
      return admin.must('patch', path, manifestOf(group, application), APPLY_PATCH);
    };
    await apply(APPS_GROUP);
    await reconcile(admin, application);
    await apply(TWIN_GROUP);
    const { status } = await admin.must('get', objectPath(APPS_GROUP, application));
    const twin = await admin.must('patch', `${objectPath(TWIN_GROUP, application)}/status`, { status });
    const release = await admin.must('get', releasePath(application));
    return { application, release: JSON.stringify(release), twin: JSON.stringify(twin) };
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

  async #store(copies: Copy[], forms: Form[]): Promise<void> {
    const newest = new Map<string, number>();
    await concurrently(copies, 16, async (copy) => {
      const twins = { group: TWIN_GROUP, plural: copy.application.kind.plural };
      for (const form of forms) {
        const resource = form === 'release' ? HELM_RELEASES : twins;
        const object = storedObject(copy, form);
        const key = `/registry/${resource.group}/${resource.plural}/${objectKey(object.metadata)}`;
        // Each key gets a request of its own, since objects that share a transaction would share a resourceVersion.
        const revision = Number(await putKey(this.#plane.etcdUrl, key, JSON.stringify(object)));
        const path = collectionPath(resource.group, resource);
        newest.set(path, Math.max(revision, newest.get(path) ?? 0));
      }
    });
    for (const [path, revision] of newest) {
      const query = `resourceVersion=${revision}&resourceVersionMatch=NotOlderThan&fieldSelector=metadata.name%3Dnone`;
      await until(`the host's cache of ${path}`, () => this.#plane.admin.must('get', `${path}?${query}`), 600);
    }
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

/** Builds a copy with its own name, UID, digests and times, so that no cache can share more than with real objects. */
function storedObject({ template, application, index }: Copy, form: Form): KubeObject {
  const text = template[form]
    .replaceAll(template.application.name, application.name)
    .replaceAll(TEMPLATE_NAMESPACE, application.namespace)
    .replace(/sha256:[0-9a-f]{64}/g, (digest) => (form === 'release' ? randomDigest() : digest));
  const object = JSON.parse(text) as KubeObject;
  const { resourceVersion, ...metadata } = object.metadata;
  const owners = readOwners(RECORD_FORMAT, metadata.annotations);
  if (owners) {
    const time = timestamp(new Date(Date.now() - index * 60_000));
    metadata.annotations = fitAnnotations(RECORD_FORMAT, {
      object,
      annotations: metadata.annotations ?? {},
      entries: owners.entries.map((entry) => ({ ...entry, time })),
      shape: owners.shape,
      warn: console.error,
    });
  }
  return { ...object, metadata: { ...metadata, uid: randomUUID() } };
}
