import path from 'node:path';
import { APPS_GROUP, APPS_VERSION } from '../../apis/apps/release.js';
import type { HelmRelease } from '../../apis/helm/types.js';
import { describeFieldError, field, type FieldError } from '../../apis/meta/field-errors.js';
import { dns1123LabelProblem } from '../../apis/meta/names.js';
import { StatusError } from '../../apis/meta/status.js';
import type { UserInfo } from '../../apis/meta/types.js';
import { StandaloneAdmission } from '../../apiserver/admission/standalone/admission.js';
import { NotAtHand } from '../../apiserver/admission/standalone/cluster-objects.js';
import { suggestion } from '../../openapi/validation/spelling.js';
import type { Definition } from '../../registry/apps/definitions/definition.js';
import type { Resolution } from '../../registry/apps/definitions/resolver.js';
import { APPLICATION_DEFAULTS_KEY, PlatformValues } from '../../registry/apps/platform-defaults/values.js';
import type { SpecPolicy } from '../../registry/apps/spec-rules.js';
import { MemoryStorage } from '../../registry/generic/storage/memory.js';
import { pathInMessage } from './field-paths.js';
import { reportDuplicates } from './inputs.js';
import type { Manifest } from './manifest.js';
import type { Platform } from './platform.js';
import type { PreviousVersions } from './previous.js';
import { findingsOf, mayBeFilled } from './refusals.js';
import { rehearse, type RehearsalParts } from './rehearsal.js';
import { describePlace, type Report } from './report.js';

const API_VERSION = `${APPS_GROUP}/${APPS_VERSION}`;
/** Has no rights of its own, so no policy makes an exception for it. */
const ORDINARY_USER: UserInfo = { username: 'cozy-apiserver-validate', groups: ['system:authenticated'] };

export interface JudgeOptions {
  kinds: Resolution;
  /** Without `applicationDefaults`, that key of the Secret counts if it is there. */
  flags: SpecPolicy & { allowOwnerReferences: boolean };
  /** That of a manifest that names none. */
  namespace: string;
  user?: UserInfo;
  previous?: PreviousVersions;
}

/** The manifests of one folder are taken to go to one cluster, where they must not take each other's names. */
interface Folder {
  storage: MemoryStorage<HelmRelease>;
  applications: Map<string, Manifest>;
}

/** Gives the server's verdict on manifests of applications, and reports it. */
export class ApplicationJudge {
  readonly #options: JudgeOptions;
  readonly #parts: RehearsalParts;
  readonly #report: Report;
  /** Why the platform's values are unknown, if they are. */
  readonly #noValues?: NotAtHand;
  readonly #folders = new Map<string, Folder>();

  static async prepare(platform: Platform, options: JudgeOptions, report: Report): Promise<ApplicationJudge> {
    const [values, policies, user = ORDINARY_USER] = await Promise.all([
      platform.values(),
      platform.policies((text) => report.note(text)),
      options.user ?? platform.user(),
    ]);
    const admission = new StandaloneAdmission(policies, platform.objects, {
      skipped: ({ name }, why) => report.note(`the policy ${name}, since ${why}`),
      runs({ name, usesUser }) {
        if (!usesUser || options.user) return;
        const who = user === ORDINARY_USER ? 'one with no special rights' : user.username;
        report.note(`the policy ${name} for any other user than ${who}; --as and --as-group name another`);
      },
    });
    const known = values instanceof NotAtHand ? new PlatformValues() : values;
    const { applicationDefaults = APPLICATION_DEFAULTS_KEY in (known.data ?? {}), allowOwnerReferences } =
      options.flags;
    const policy = { ...options.flags, applicationDefaults };
    const parts = { admission, policy, user, allowOwnerReferences, readValues: () => Promise.resolve(known) };
    report.note("webhooks, quotas, the caller's permissions, and the cluster's own checks of a HelmRelease");
    return new ApplicationJudge(options, parts, report, values instanceof NotAtHand ? values : undefined);
  }

  private constructor(options: JudgeOptions, parts: RehearsalParts, report: Report, noValues?: NotAtHand) {
    this.#options = options;
    this.#parts = parts;
    this.#report = report;
    this.#noValues = noValues;
  }

  /** Resolves to the release that would be stored, if any would. */
  async judge(manifest: Manifest): Promise<HelmRelease | undefined> {
    reportDuplicates(manifest, this.#report);
    const namespace = manifest.namespace || this.#options.namespace;
    const definition = this.#route(manifest, namespace);
    if (!definition) return undefined;
    const before = this.#options.previous?.get(manifest);
    const write = { definition, namespace, manifest: manifest.value, previous: before?.value };
    const { warnings, result, updated } = await rehearse(this.#parts, this.#storageFor(manifest, namespace), write);

    const report = this.#report;
    if (before && !updated)
      report.note(`the update from ${describePlace(before.locate())}, which cannot be stored itself`);
    if (this.#noValues && (definition.defaultRules.length || this.#options.flags.applicationDefaults !== false))
      report.note(`platform defaults, since ${this.#noValues.message}`);
    for (const text of warnings) report.add(manifest.finding('warning', text, pathInMessage(manifest.value, text)));
    if (!(result instanceof StatusError)) return result;
    for (const finding of findingsOf(manifest, result)) {
      if (!this.#noValues || !mayBeFilled(definition, finding)) report.add(finding);
      else
        report.note(`the rules and policies for ${describePlace(manifest.locate())}, which needs a platform default`);
    }
    return undefined;
  }

  /** The kind that the request would reach. A client finds it by discovery, before the server has a say. */
  #route(manifest: Manifest, namespace: string): Definition | undefined {
    const { apiVersion, kind } = manifest;
    const definition = this.#options.kinds.served.find((one) => one.kind === kind);
    const badNamespace = dns1123LabelProblem(namespace);
    const errors: FieldError[] = [
      ...(apiVersion === API_VERSION ? [] : [field.notSupported('apiVersion', apiVersion, [API_VERSION])]),
      ...(definition ? [] : [kind ? field.invalid('kind', kind, this.#whyNotServed(kind)) : field.required('kind')]),
      ...(badNamespace ? [field.invalid('metadata.namespace', namespace, badNamespace)] : []),
    ];
    for (const error of errors) {
      const finding = manifest.finding('error', describeFieldError(error), error.field.split('.'));
      this.#report.add({ ...finding, code: 404, reason: error.reason, field: error.field });
    }
    return errors.length ? undefined : definition;
  }

  #whyNotServed(kind: string): string {
    const { served, problems } = this.#options.kinds;
    const problem = problems.find(({ source }) => source.spec?.application?.kind === kind);
    if (problem) return `its ApplicationDefinition ${problem.source.metadata.name} is ${problem.message}`;
    const kinds = served.map((one) => one.kind);
    return `the platform has no such kind${suggestion(kind, kinds)}`;
  }

  #storageFor(manifest: Manifest, namespace: string): MemoryStorage<HelmRelease> {
    const directory = path.resolve(path.dirname(manifest.file));
    const folder = this.#folders.get(directory) ?? {
      storage: new MemoryStorage(),
      applications: new Map<string, Manifest>(),
    };
    this.#folders.set(directory, folder);
    const identity = JSON.stringify([manifest.kind, namespace, manifest.name]);
    const first = folder.applications.get(identity);
    if (!first) {
      if (manifest.name) folder.applications.set(identity, manifest);
      return folder.storage;
    }
    const message = `the same application stands at ${describePlace(first.locate())}, and one would overwrite the other`;
    this.#report.add(manifest.finding('warning', message, ['metadata', 'name']));
    return new MemoryStorage();
  }
}
