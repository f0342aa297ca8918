import { CRITICAL_RESOURCES } from '../../apis/protection/types.js';
import type { PublicHook } from '../../apiserver/filters/public-hooks.js';
import { Informer } from '../../client/informer.js';
import { HostResource } from '../../client/resource.js';
import { admissionHandler } from './admission-handler.js';
import { WebhookConfigurationController, type CriticalControllerParts } from './configuration-controller.js';
import { statusController } from './status-controller.js';

/** Starts both controllers, and returns the webhook's handler, which the caller must serve. */
export function startCriticalResources(parts: CriticalControllerParts): PublicHook {
  const { host, telemetry, signal } = parts;
  const configuration = new WebhookConfigurationController(parts);
  const syncStatuses = statusController(parts, configuration);
  const informer = new Informer(new HostResource(host, CRITICAL_RESOURCES), telemetry, { metadataOnly: true });
  informer.onChange((current, previous) => {
    const changed = current ?? previous;
    if (!changed || current?.metadata.generation === previous?.metadata.generation) return;
    configuration.noteChange(changed);
    syncStatuses();
  });
  informer.start(signal);
  configuration.start();
  return admissionHandler(parts, configuration);
}
