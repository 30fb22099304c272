// The demo's front page.

import type { Outcome } from './errors.js';
import type { Banner, Code, Visit } from './patient.js';
import type { Role } from './session.js';

export interface DemoPatient extends Banner {
  /** What the chart was written to show. */
  readonly about?: string;
  /** It came from a dropped Bundle. */
  readonly dropped: boolean;
  /** The call that shows it best. */
  readonly hook: DemoHookRequest['hook'];
  /** The latest. A discharge needs one. */
  readonly encounter?: Visit;
  /** Titles, the latest first, for the EHR's own chart. */
  readonly diagnoses: readonly Code[];
  readonly drugs: readonly string[];
}

/** `GET /demo/api/ehr` */
export interface DemoEhr {
  /** The `iss` of a SMART launch. */
  readonly fhirUrl: string;
  /** The `iss` of an OpenID Connect sign-in. */
  readonly issuer: string;
  readonly patients: readonly DemoPatient[];
  /** An `id` is also a `loginHint`. */
  readonly users: readonly {
    readonly id: string;
    readonly name: string;
    readonly about: string;
    readonly roles: readonly Role[];
  }[];
  readonly maxBundleBytes: number;
}

/** The answer to `POST /demo/api/patients`, whose body is a Bundle. */
export interface DemoDrop {
  readonly patient: DemoPatient;
  readonly notes: readonly string[];
}

/** https://cds-hooks.hl7.org/#card-attributes */
export interface Card {
  readonly uuid: string;
  readonly summary: string;
  /** Markdown: paragraphs, bold, and lists that may nest, with backslash escapes and `&amp;`, `&lt;` and `&gt;`. */
  readonly detail: string;
  readonly indicator: 'info' | 'warning';
  readonly source: { readonly label: string };
  readonly suggestions?: readonly { readonly label: string; readonly uuid: string }[];
  readonly overrideReasons: readonly { readonly code?: string; readonly display?: string }[];
  readonly links?: readonly {
    readonly label: string;
    readonly url: string;
    readonly type: 'smart';
    readonly appContext: string;
  }[];
}

/** One POST to Forechart, as it was sent and answered. */
export interface Exchange {
  readonly service: string;
  readonly url: string;
  readonly request: unknown;
  readonly status: number;
  /** Cards, nothing for feedback, or an `Outcome`. */
  readonly response: { readonly cards?: readonly Card[] } | Outcome;
  readonly ms: number;
}

/** `POST /demo/api/hooks` */
export interface DemoHookRequest {
  readonly patientId: string;
  readonly hook: 'patient-view' | 'encounter-discharge';
}

export interface DemoHooks {
  readonly encounterId?: string;
  /** One for each service that answers the hook. */
  readonly exchanges: readonly Exchange[];
}

/** `POST /demo/api/feedback`. Accepting also writes the suggestions to the chart. */
export type DemoFeedbackRequest =
  | { readonly card: string; readonly outcome: 'accepted'; readonly suggestions: readonly string[] }
  | { readonly card: string; readonly outcome: 'overridden'; readonly reason?: string; readonly comment?: string };

export interface DemoFeedback {
  readonly exchange: Exchange;
  /** The resources that the chart gained. */
  readonly created: readonly { readonly resourceType: string; readonly id?: string }[];
  readonly patient: DemoPatient;
}

/** `POST /demo/api/launch` */
export interface DemoLaunchRequest {
  readonly patientId: string;
  readonly encounterId?: string;
  /** From a card's link. */
  readonly appContext?: string;
  /** `physician` by default. */
  readonly user?: string;
  /** Whether the app is to be on the other name of this machine, and so on another site than the front page. */
  readonly crossSite?: boolean;
  /** These three make the EHR stingy: with short tokens, no refresh token, or no scope for some resource types. */
  readonly tokenSeconds?: number;
  readonly refresh?: boolean;
  readonly withhold?: readonly string[];
}

export interface DemoLaunch {
  /** To open in an iframe or a tab. It works once, within five minutes. */
  readonly url: string;
}
