// Signing in, and who is signed in.

/** In milliseconds since the epoch. */
export type Time = number;

export type Role = 'coder' | 'manager' | 'reviewer' | 'privacy-officer' | 'analyst';

export interface Provider {
  readonly kind: 'smart' | 'oidc';
  /** An EHR's FHIR base URL, or an OpenID Connect issuer. */
  readonly iss: string;
  readonly name: string;
}

/** `GET /app/api/providers` */
export interface Providers {
  readonly providers: readonly Provider[];
}

/** `POST /app/api/launch` */
export interface LaunchRequest {
  /** `smart` by default. */
  readonly kind?: Provider['kind'];
  readonly iss: string;
  /** From the launch URL. Without it, the launch is standalone. */
  readonly launch?: string;
  /** False for a standalone launch that is only to sign in, with no patient. */
  readonly withPatient?: boolean;
  readonly loginHint?: string;
}

export interface Launch {
  /** Where to send the browser. */
  readonly authorizeUrl: string;
  /** To keep until the callback. */
  readonly secret: string;
}

/** `POST /app/api/callback`. All but `secret` are the callback URL's own parameters. */
export interface CallbackRequest {
  readonly secret: string;
  readonly state: string;
  readonly code?: string;
  readonly error?: string;
  readonly iss?: string;
}

export interface SignedIn {
  /** To send as `Authorization: Bearer`. */
  readonly token: string;
  readonly session: Session;
}

export interface Signer {
  readonly issuer: string;
  readonly subject: string;
  readonly name?: string;
}

/** `GET /worklist/me` */
export interface User extends Signer {
  readonly roles: readonly Role[];
  readonly clients: readonly { readonly issuer: string; readonly tenants?: readonly string[] }[];
}

/** The card that the app was opened from. */
export interface Focus {
  readonly service: string;
  /** A `Finding.key`. The chart may have changed since, so that no finding has it. */
  readonly finding?: string;
}

/** `GET /app/api/session` */
export interface Session {
  readonly provider: Provider;
  readonly user: User;
  /** Such as `Practitioner/123`. */
  readonly fhirUser?: string;
  /** Without it there is no patient page. */
  readonly patientId?: string;
  readonly encounterId?: string;
  readonly focus?: Focus;
  /** False where the EHR shows its own banner. */
  readonly needsBanner: boolean;
  /** The session ends then, or after `idleMinutes` without a request. */
  readonly endsAt: Time;
  readonly idleMinutes: number;
}
