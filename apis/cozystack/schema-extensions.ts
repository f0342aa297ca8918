/** Cozystack's own keywords in a schema. Its console reads them from OpenAPI, so they are published as they are. */
export const VENDOR_KEYWORD = /^x-cozystack-[a-z-]{1,63}$/;

/** Narrows the names of new applications. Unlike other keywords, a null here is an error and not the same as unset. */
export const NAME_RULE_KEYWORD = 'x-cozystack-name';
