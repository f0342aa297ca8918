import type { PublicHook } from '../../apiserver/endpoints/public-hook.js';
import type { CriticalControllerParts } from '../../controllers/critical-resources/configuration-controller.js';
import { startCriticalResources } from '../../controllers/critical-resources/start.js';
import type { DeleteGuard } from '../../registry/generic/store/deletion.js';
import { deleteGuards } from '../../registry/protection/guards/delete-guards.js';
import type { BackendOptions } from './backend-options.js';

type ProtectionParts = Omit<CriticalControllerParts, 'ownGroups'> & { options: BackendOptions };

export function startProtection({ options, ...parts }: ProtectionParts): {
  guards: DeleteGuard[];
  hooks: PublicHook[];
} {
  const hooks = options.criticalResources ? [startCriticalResources({ ...parts, ownGroups: options.groups })] : [];
  return { guards: deleteGuards(parts, options), hooks };
}
