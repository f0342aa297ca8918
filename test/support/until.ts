export { until } from '../../controlplane/system/until.js';
