import { text, type Schema } from '../../../apis/meta/schema.js';

const count = (description: string): Schema => ({ type: 'integer', format: 'int64', description });

export const CONDITIONS_SCHEMA: Schema = {
  type: 'array',
  description: 'What is known of the release.',
  items: {
    type: 'object',
    properties: {
      type: text('What the condition is about.'),
      status: text('True, False or Unknown.'),
      observedGeneration: count('The generation that it was set for.'),
      lastTransitionTime: { ...text('When it last changed.'), format: 'date-time' },
      reason: text('Why, in one word.'),
      message: text('Why, for people.'),
    },
  },
};

export const STATUS_SCHEMA: Schema = {
  type: 'object',
  description: 'Set by the server. A write cannot change it.',
  properties: {
    observedGeneration: count('The last generation that Flux has finished with, or -1.'),
    version: text('The revision of the chart that Flux last tried.'),
    conditions: CONDITIONS_SCHEMA,
    lastAttemptedReleaseAction: text('What Flux last tried: install or upgrade.'),
    lastHandledReconcileAt: text('The last value of reconcile.fluxcd.io/requestedAt that Flux has acted on.'),
    installFailures: count('How many installs of the present generation have failed.'),
    upgradeFailures: count('How many upgrades to the present generation have failed.'),
    platformDefaults: {
      type: 'array',
      items: { type: 'string' },
      description: 'The fields of the spec that hold platform defaults. A create may list them, as an export does.',
    },
    namespace: text("A Tenant's own namespace."),
    externalIPsCount: count("How many LoadBalancer Services in a Tenant's namespace have an IP address."),
  },
};
