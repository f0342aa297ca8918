import { startPreflight } from '../../diagnostics/doctor/preflight.js';

export { startPreflight } from '../../diagnostics/doctor/preflight.js';
