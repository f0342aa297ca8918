/**
 * The CEL environment of policies, match conditions, schema rules and default rules.
 *
 * ```ts
 * const program = compileCel('variables.trusted || object.spec.replicas < 5', ['object', 'variables', 'authorizer']);
 *
 * const budget = new CostBudget(POLICY_COST_BUDGET);
 * const inputs = { object: toCel(object), authorizer: celAuthorizer({ user, requestResource, check }) };
 * const variables = lazyVariables([{ name: 'trusted', program: trusted }], inputs, budget);
 * const allowed = (await program.evaluateAsync({ ...inputs, variables }, budget)) === true;
 * ```
 */
export { compileCel, tryCompileCel, type CompileOptions } from './compiler.js';
export { CostBudget, MATCH_CONDITIONS_COST_BUDGET, POLICY_COST_BUDGET } from './runtime/cost.js';
export { CelError, CostError, UndeclaredReference } from './runtime/errors.js';
export { toCel } from './runtime/json-values.js';
export { celAuthorizer, type AccessCheck } from './library/authorizer.js';
export { JSON_PATCH_TYPE, OBJECT_TYPE } from './library/patches.js';
export type { CelProgram } from './runtime/program.js';
export type { Bindings } from './runtime/steps.js';
export { CelList, CelStruct, typeName, type CelValue } from './runtime/values.js';
export { fromCel } from './to-json.js';
export { lazyVariables, type Variable } from './variables.js';
