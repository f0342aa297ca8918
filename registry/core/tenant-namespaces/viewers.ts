import { LRUCache } from 'lru-cache';
import type { Decision, ResourceAttributes } from '../../../apis/meta/authorization.js';
import type { UserInfo } from '../../../apis/meta/types.js';
import type { RequestContext } from '../../generic/resource.js';
import { viewerOf, type Viewer } from './tenant.js';

export interface NamespaceAuthorizer {
  /** Caches its verdicts. Throws a 503 if the host gives none. */
  authorize(user: UserInfo, attributes: ResourceAttributes, signal: AbortSignal): Promise<Decision>;
}

const LIST_NAMESPACES: ResourceAttributes = { verb: 'list', group: '', version: 'v1', resource: 'namespaces' };

/** Of the names of all remembered users and their groups together. */
const MAX_REMEMBERED_LENGTH = 2_000_000;

/** Finds out who sees every tenant. A TenantNamespace shows nothing that a list of namespaces would not. */
export class Viewers {
  readonly #authorizer: NamespaceAuthorizer;
  /** Whether a viewer was shown every tenant, the last time that this replica served it. */
  readonly #sawAll = new LRUCache<string, boolean>({
    maxSize: MAX_REMEMBERED_LENGTH,
    sizeCalculation: (_, key) => key.length,
  });

  constructor(authorizer: NamespaceAuthorizer) {
    this.#authorizer = authorizer;
  }

  /** Throws a 503 if the review fails, since a guess of "no" would make tenants look deleted. */
  async review({ user, signal }: RequestContext): Promise<Viewer> {
    const viewer = viewerOf(user);
    if (viewer.seesAll) return viewer;
    const { allowed } = await this.#authorizer.authorize(user, LIST_NAMESPACES, signal);
    return { ...viewer, seesAll: allowed };
  }

  /**
   * Reviews a viewer whose watch is open. If that fails, one who sees only its own tenants goes on seeing those, and
   * for one who sees all this throws.
   */
  async reviewAgain(context: RequestContext, viewer: Viewer): Promise<Viewer> {
    try {
      return await this.review(context);
    } catch (error) {
      if (viewer.seesAll) throw error;
      return viewer;
    }
  }

  /** Returns whether the viewer has gained or lost the right since this replica last served it. */
  noteServed({ subjects, seesAll }: Viewer): boolean {
    const key = JSON.stringify(subjects);
    const sawAll = this.#sawAll.get(key) ?? seesAll;
    this.#sawAll.set(key, seesAll);
    return sawAll !== seesAll;
  }
}
