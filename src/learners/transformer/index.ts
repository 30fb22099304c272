// Training is not among these, so that a process which only scores does not load it: see train.ts.

export { PRESETS, type TransformerArchitecture } from './architecture.js';
export type { Example } from './examples.js';
export { generatorModel } from './generator.js';
export type { Objective } from './network.js';
export type { Start } from './parameters.js';
export { FIRST_CODE_ID, packVisits, type Visits } from './visits.js';
