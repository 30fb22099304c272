// Drift, on the model page: see docs/validation.md.

export interface DriftBin {
  /** In words: `45 to 64`, `none`, `yes`. */
  readonly bin: string;
  /** Its shares of the calls, from 0 to 1. */
  readonly reference: number;
  readonly recent: number;
}

export interface DriftMeasure {
  /** In words: `age`, `distinct drugs`. The bin `yes` of `card` is the card rate. */
  readonly measure: string;
  /** Where the reference is from: the people that the bundle was validated on, or this client's first calls. */
  readonly against: 'bundle' | 'first weeks';
  /** The population stability index. */
  readonly index: number;
  readonly hasDrifted: boolean;
  readonly bins: readonly DriftBin[];
}

/** Dates in UTC, both inclusive. */
export interface DriftWindow {
  readonly from: string;
  readonly to: string;
  readonly calls: number;
}

/** One model in use, as one client has called it. */
export interface ModelDrift {
  readonly task: string;
  readonly version: string;
  /** The JWT's issuer and tenant. Empty on a server with no clients. */
  readonly client: string;
  /** `collecting` until there are enough calls to compare. It then has no measures. */
  readonly status: 'collecting' | 'steady' | 'drifted';
  /** All that this version has had from the client. */
  readonly calls: number;
  readonly firstWeeks?: DriftWindow;
  readonly recent?: DriftWindow;
  /** Those that have drifted come first, and then the highest index. */
  readonly measures: readonly DriftMeasure[];
}

/** `GET /app/api/drift` */
export interface Drift {
  readonly limits: {
    readonly minCalls: number;
    readonly firstDays: number;
    readonly recentDays: number;
    readonly maxRecentDays: number;
    /** A measure has drifted from this index up. */
    readonly index: number;
    /** So has a card rate that rose or fell by this factor, beyond chance. */
    readonly cardRatio: number;
  };
  /** A model that has had no call is not listed. */
  readonly models: readonly ModelDrift[];
}
