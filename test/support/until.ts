export { until } from '../../client/concurrency/until.js';
