export { startPreflight } from '../../diagnostics/doctor/preflight.js';
