export { until } from '../../hack/until.js';
