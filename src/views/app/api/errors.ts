// The body of every error.

import type { ErrorCode } from '../../../platform/errors.js';

export type Problem = ErrorCode | 'failed';

export interface Outcome {
  readonly resourceType: 'OperationOutcome';
  readonly issue: readonly [
    {
      readonly details: { readonly coding: readonly [{ readonly code: Problem }] };
      /** A sentence that is fit to show. */
      readonly diagnostics: string;
    },
  ];
}
