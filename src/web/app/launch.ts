// The browser's half of a SMART launch or an OpenID Connect sign-in: see docs/app-api.md.

import type { Launch, LaunchRequest, Providers, SignedIn } from '../../views/app/api.js';
import { request } from '../ui/http.js';
import { currentState, setState } from './session.js';

const PREFIX = 'forechart-launch:';

interface Pending {
  readonly secret: string;
  /** Where the user was going. */
  readonly page: string;
  /** The frame's own name, which the EHR may rely on. */
  readonly frameName?: string;
}

/** A browser that blocks third-party cookies may deny storage to a frame too. A frame's name outlives its redirects. */
function keep(state: string, pending: Pending): void {
  try {
    sessionStorage.setItem(PREFIX + state, JSON.stringify(pending));
  } catch {
    window.name = PREFIX + JSON.stringify({ ...pending, frameName: window.name });
  }
}

function take(state: string): Pending | undefined {
  try {
    const kept = sessionStorage.getItem(PREFIX + state);
    sessionStorage.removeItem(PREFIX + state);
    if (kept) return JSON.parse(kept) as Pending;
  } catch {
    // It is in the frame's name, if anywhere.
  }
  if (!window.name.startsWith(PREFIX)) return undefined;
  const pending = JSON.parse(window.name.slice(PREFIX.length)) as Pending;
  window.name = pending.frameName ?? '';
  return pending;
}

/** Leaves for the sign-in server. */
export async function beginLaunch(body: LaunchRequest, page: string): Promise<void> {
  const { authorizeUrl, secret } = await request<Launch>('api/launch', { body });
  keep(new URL(authorizeUrl).searchParams.get('state')!, { secret, page });
  location.replace(authorizeUrl);
}

async function finishLaunch(parameters: Record<string, string>): Promise<void> {
  const { secret, page = '' } = take(parameters.state ?? '') ?? {};
  setState({ page, signedIn: await request<SignedIn>('api/callback', { body: { ...parameters, secret } }) });
}

/** Acts on a launch or a callback in the URL. False means that the browser is on its way elsewhere. */
export async function arrive(): Promise<boolean> {
  const parameters = Object.fromEntries(new URLSearchParams(location.search));
  const { iss, launch, login_hint: loginHint } = parameters;
  const { page } = currentState();
  if (page !== 'callback' && !iss) return true;
  setState({ page: '' });
  try {
    if (page === 'callback') await finishLaunch(parameters);
    else if (page === 'launch') await beginLaunch({ iss: iss!, launch, loginHint }, '');
    else {
      // A link to a page, which names where to sign in.
      const { providers } = await request<Providers>('api/providers');
      const kind = providers.find((provider) => provider.iss === iss)?.kind;
      await beginLaunch({ kind, iss: iss!, loginHint, withPatient: page === 'patient' }, page);
    }
    return page === 'callback';
  } catch (error) {
    setState({ page: '', failure: error as Error });
    return true;
  }
}
