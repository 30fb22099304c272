import { appStoreChecks } from '../app/store-checks.js';
import { replicaChecks, retentionChecks } from '../ops/store-checks.js';
import { apiChecks } from './api-checks.js';
import { durabilityChecks } from './durability-checks.js';
import { reviewChecks } from './review-checks.js';
import type { NewDatabase } from './site.js';
import { storeChecks } from './store-checks.js';

/** What must hold on every database. */
export function worklistSuite(newDatabase: NewDatabase) {
  describe('the store', () => storeChecks(newDatabase));
  describe('the worklist', () => apiChecks(newDatabase));
  describe('the blinded review', () => reviewChecks(newDatabase));
  describe("the app's sessions and counts", () => appStoreChecks(newDatabase));
  describe('replicas', () => replicaChecks(newDatabase));
  describe('retention', () => retentionChecks(newDatabase));
  describe('durability', () => durabilityChecks(newDatabase));
}
