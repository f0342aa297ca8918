export const CORE_GROUP = 'core.cozystack.io';
export const CORE_VERSION = 'v1alpha1';
