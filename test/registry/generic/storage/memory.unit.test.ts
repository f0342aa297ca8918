import { MemoryStorage } from '../../../../registry/generic/storage/memory.js';
import { storageContract } from './contract.js';

describe('the storage in memory', () => {
  storageContract(async () => ({ storage: new MemoryStorage(), namespace: 'tenant-a' }));
});
