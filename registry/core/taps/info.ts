import type { Tap } from '../../../apis/core/taps.js';
import { CORE_GROUP, CORE_VERSION } from '../../../apis/core/types.js';
import { flag, text, type Schema } from '../../../apis/meta/schema.js';
import type { ResourceInfo } from '../../../apis/meta/types.js';
import { NAME_COLUMN } from '../../generic/columns.js';

const PACKAGE: Schema = {
  type: 'object',
  required: ['name'],
  properties: {
    name: text('The name of the ApplicationDefinition.'),
    kind: text('The kind of application that it defines.'),
    component: text("The PackageSource's component that holds its chart."),
    description: text('What the dashboard says of it.'),
    category: text('Where the dashboard lists it.'),
    tags: { type: 'array', description: 'Its tags in the dashboard.', items: { type: 'string' } },
    icon: text('Its icon in the dashboard.'),
    privileged: flag('Whether the component is installed with privileges.'),
  },
};

const SPEC: Schema = {
  type: 'object',
  description: 'A create reads url, tag, secretRef and verify. Answers hold only the other fields.',
  properties: {
    url: text('The artifact to connect, as oci://HOST/PATH, with an optional :TAG and @sha256:DIGEST.'),
    tag: text("Replaces the URL's tag. With neither a tag nor a digest, the tag is latest."),
    secretRef: text("The name of a Secret in cozy-system that holds the registry's credentials."),
    verify: {
      type: 'object',
      description: 'Accepts the artifact only with a keyless cosign signature of this identity.',
      properties: {
        provider: text('Empty or cosign.'),
        issuer: text("The signer's OIDC issuer, matched exactly."),
        subject: text("The signer's OIDC subject, matched exactly."),
      },
    },
    source: {
      type: 'object',
      description: 'The Flux source that the packages come from.',
      properties: { kind: text('Its kind.'), name: text('Its name.') },
    },
    community: flag("Whether it was connected by a create, and can be deleted. The platform's own cannot."),
    ready: flag('Whether its PackageSource is ready.'),
    message: text('Why it is ready or not.'),
    packages: { type: 'array', description: 'The applications that it offers, sorted by name.', items: PACKAGE },
  },
};

export const TAP_INFO: ResourceInfo = {
  group: CORE_GROUP,
  version: CORE_VERSION,
  kind: 'Tap',
  plural: 'taps',
  singular: 'tap',
  namespaced: false,
  verbs: ['create', 'delete', 'get', 'list', 'watch'],
  columns: [
    NAME_COLUMN,
    {
      name: 'SOURCE',
      type: 'string',
      description: 'The kind of its Flux source.',
      cell: ({ spec }: Tap) => spec?.source?.kind ?? '',
    },
    {
      name: 'READY',
      type: 'boolean',
      description: 'Whether its PackageSource is ready.',
      cell: ({ spec }: Tap) => spec?.ready ?? false,
    },
    {
      name: 'PACKAGES',
      type: 'integer',
      description: 'How many applications it offers.',
      cell: ({ spec }: Tap) => spec?.packages?.length ?? 0,
    },
  ],
  schema: {
    type: 'object',
    description: "Tap is a repository of packages: one of the platform's own, or one that an administrator connected.",
    properties: { spec: SPEC },
  },
};
