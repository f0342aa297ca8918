import { APPS_GROUP, DEFAULTS_SUBRESOURCE, HISTORY_SUBRESOURCE, SCALE_SUBRESOURCE } from '../apis/apps/release.js';
import { CORE_GROUP } from '../apis/core/types.js';
import { SDN_GROUP } from '../apis/sdn/types.js';
import type { DocumentNames } from '../openapi/publish/documents.js';

/** The API groups that this server can serve. cmd/serve/wiring.ts gives each its resources. */
export const OWN_GROUPS: readonly string[] = [APPS_GROUP, CORE_GROUP, SDN_GROUP];

/** The names that Cozystack's Go server publishes, which generated clients and the console look for. */
export const OPENAPI_NAMES: DocumentNames = { title: 'Cozy', modelPrefix: 'com.github.cozystack.cozystack.pkg.apis' };

/** The subresources of applications through which one can write. */
export const OWN_SUBRESOURCES = [DEFAULTS_SUBRESOURCE, HISTORY_SUBRESOURCE, SCALE_SUBRESOURCE];
