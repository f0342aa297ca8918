import { compileConditions, problemsOf, REQUEST_VARIABLES, type Expression } from '../generic/expression.js';
import { canMatchGroups, Matcher } from '../generic/matching.js';
import type { WebhookConfiguration, WebhookSpec } from '../generic/types.js';

export interface Webhook {
  configuration: string;
  spec: WebhookSpec;
  matcher: Matcher;
  conditions: Expression[];
  failsOpen: boolean;
  /** The match conditions that do not compile, each with its field. */
  problems: string[];
}

/** Those of a configuration's webhooks that can match our resources. */
export function compileWebhooks(
  { metadata, webhooks = [] }: WebhookConfiguration,
  groups: readonly string[],
): Webhook[] {
  return webhooks.flatMap((spec, i) => {
    const { rules, namespaceSelector, objectSelector, matchConditions, failurePolicy } = spec;
    if (!canMatchGroups(groups, rules)) return [];
    const conditions = compileConditions(`webhooks[${i}].matchConditions`, matchConditions, REQUEST_VARIABLES);
    return {
      configuration: metadata.name ?? '',
      spec,
      matcher: new Matcher({ resourceRules: rules, namespaceSelector, objectSelector }),
      conditions,
      failsOpen: failurePolicy === 'Ignore',
      problems: problemsOf(conditions),
    };
  });
}
