import { PlatformValues } from '../../registry/apps/platform-defaults/values.js';

/** The platform's Secret, in memory. Text is taken as it is, and anything else as JSON. */
export function platformValues(cluster: object, applicationDefaults?: unknown) {
  const encode = (content) =>
    Buffer.from(typeof content === 'string' ? content : JSON.stringify(content)).toString('base64');
  return new PlatformValues({
    'values.yaml': encode({ _cluster: cluster }),
    ...(applicationDefaults !== undefined && { 'application-defaults.yaml': encode(applicationDefaults) }),
  });
}
