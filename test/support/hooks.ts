import { runCleanups } from './cleanup.js';

export const mochaHooks = { afterAll: runCleanups };
