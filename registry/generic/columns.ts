import type { Column } from '../../apis/meta/types.js';

export const NAME_COLUMN: Column = {
  name: 'NAME',
  type: 'string',
  format: 'name',
  description: 'The name of the object.',
  cell: ({ metadata }) => metadata.name ?? '',
};

export const AGE_COLUMN: Column = {
  name: 'AGE',
  type: 'string',
  description: 'The time since it was created.',
  cell: 'age',
};
