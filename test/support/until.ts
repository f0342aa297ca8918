import { until } from '../../controlplane/system/until.js';

export { until };
