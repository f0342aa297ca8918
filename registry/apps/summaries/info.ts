import { APPLICATION_SUMMARIES } from '../../../apis/apps/release.js';
import { getPath } from '../../../apis/meta/json.js';
import { text } from '../../../apis/meta/schema.js';
import type { Column, ResourceInfo } from '../../../apis/meta/types.js';
import { AGE_COLUMN, NAME_COLUMN, textCell } from '../../generic/columns.js';
import { READY_COLUMN, STATUS_COLUMN, VERSION_COLUMN, WORKLOADS_COLUMN } from '../status/columns.js';

function cellAt(...path: string[]): Column['cell'] {
  return (summary) => {
    const value = getPath(summary, path);
    return typeof value === 'string' ? textCell(value) : '<none>';
  };
}

export const SUMMARY_INFO: ResourceInfo = {
  ...APPLICATION_SUMMARIES,
  singular: 'applicationsummary',
  // The garbage collector and the namespace and quota controllers pass over a resource that has no `delete`.
  verbs: ['get', 'list', 'watch'],
  selectableFields: ['application.kind', 'status.ready'],
  columns: [
    NAME_COLUMN,
    { name: 'KIND', type: 'string', description: "The application's kind.", cell: cellAt('application', 'kind') },
    { name: 'APPLICATION', type: 'string', description: 'Its name.', cell: cellAt('application', 'name') },
    { ...READY_COLUMN, cell: cellAt('status', 'ready') },
    { ...WORKLOADS_COLUMN, cell: cellAt('status', 'workloadsReady') },
    AGE_COLUMN,
    VERSION_COLUMN,
    { ...STATUS_COLUMN, cell: cellAt('status', 'message') },
  ],
  schema: {
    type: 'object',
    description: 'ApplicationSummary is the state of one application of any kind. It is named after the HelmRelease.',
    properties: {
      application: {
        type: 'object',
        description: 'The application, which is in the same namespace.',
        properties: { kind: text('Its kind, such as Postgres.'), name: text('Its name.') },
      },
      status: {
        type: 'object',
        description: 'How the application is doing.',
        properties: {
          ready: text('Whether Flux has applied the present spec: True, False or Unknown.'),
          reason: text("Why, in one word: Flux's reason, or Terminating, Suspended or Pending."),
          message: text("Why, for people. A long message is cut; the application's Ready condition has all of it."),
          version: text('The revision of the chart that Flux last tried.'),
          workloadsReady: text('Whether the workloads are operational: True, False or Unknown. Absent if none report.'),
        },
      },
    },
  },
};
