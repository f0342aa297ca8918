// Every deliberate difference from a released version, by version and by fixture. docs/upgrading.md tells operators.
import { conditionOf } from '../support/readiness.js';

const storedNull = {
  what: 'a stored null reads as null, which is what Helm installs',
  change: (answer) => (answer.spec.size = null),
};

/** `change` turns the released server's answer into today's. */
export const CORRECTED_READS = {
  '0.1.0': {
    'null-size': storedNull,
    'null-replaced': storedNull,
    adopted: {
      what: 'fields without a recorded owner belong to cozystack-api, which Flux does not take over',
      change(answer) {
        answer.metadata.managedFields.find(({ manager }) => manager === 'before-first-apply').manager = 'cozystack-api';
      },
    },
    suspended: {
      what: 'Ready is Unknown for a generation that Flux has not applied',
      change: (answer) =>
        Object.assign(conditionOf(answer, 'Ready'), {
          status: 'Unknown',
          reason: 'Suspended',
          message: 'Flux has not applied generation 2: the release is suspended',
          observedGeneration: 2,
        }),
    },
  },
};

/** `values` are those of the release once the manifest has been sent again. */
export const CORRECTED_WRITES = {
  '0.1.0': {
    'default-replaced': {
      what: 'kubectl replace stores a default that its manifest names',
      values: { version: 'v18' },
    },
  },
};
