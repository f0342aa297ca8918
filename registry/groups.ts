/** The API groups that this server can serve. */
export const OWN_GROUPS: readonly string[] = ['apps.cozystack.io', 'core.cozystack.io', 'sdn.cozystack.io'];
