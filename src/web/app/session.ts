// The session, and calls made with it.
//
// Its token is kept in the frame's own history entry. That outlives a reload and needs no cookie or storage. Unlike
// sessionStorage it is not shared by a tab's frames, so two charts that are open side by side never swap patients.

import type { Role, Session, SignedIn } from '../../views/app/api.js';
import { type Call, Failure, send } from '../ui/http.js';

export interface AppState {
  /** The last part of the path. */
  readonly page: string;
  readonly signedIn?: SignedIn;
  /** Why there is no session. */
  readonly failure?: Error;
}

const pageInUrl = (): string => location.pathname.split('/').at(-1)!;
const inHistory = (): AppState => ({ page: pageInUrl(), signedIn: (history.state as SignedIn | null) ?? undefined });

let state = inHistory();
let listener: ((state: AppState) => void) | undefined;
let idleTimer: number | undefined;

export const currentState = (): AppState => state;

export function watchState(onChange: (state: AppState) => void): void {
  listener = onChange;
  // An earlier entry may hold an earlier session, which is not gone back to.
  addEventListener('popstate', () => setState({ ...state, page: pageInUrl() }));
}

/** The URL is left with nothing but the page's name, so that no code or patient gets into the browser's history. */
export function setState(next: AppState, how: 'replaceState' | 'pushState' = 'replaceState'): void {
  state = next;
  history[how](next.signedIn ?? null, '', `./${next.page}`);
  listener?.(next);
}

/** In a frame, the Back button stays the EHR's. */
export function goTo(page: string): void {
  setState({ ...state, page }, window.top === window ? 'pushState' : 'replaceState');
}

function end(failure?: Error): void {
  clearTimeout(idleTimer);
  setState({ page: state.page, failure });
}

/** Takes the patient off the screen when the session runs out. */
function restartIdleTimer({ idleMinutes }: Session): void {
  clearTimeout(idleTimer);
  const idle = new Failure('session-expired', 'It was not used for a while. Open the app from the EHR, or sign in.');
  idleTimer = setTimeout(() => end(idle), idleMinutes * 60_000);
}

export async function apiResponse(path: string, call?: Call): Promise<Response> {
  const { signedIn } = state;
  if (signedIn) restartIdleTimer(signedIn.session);
  try {
    return await send(path, { ...call, token: signedIn?.token });
  } catch (error) {
    if (error instanceof Failure && error.problem === 'session-expired') end(error);
    throw error;
  }
}

export async function api<T>(path: string, call?: Call): Promise<T> {
  return (await (await apiResponse(path, call)).json()) as T;
}

/** The screen is cleared even if the server cannot be told. */
export function signOut(): void {
  api('api/sign-out', { body: {} }).catch(() => {});
  end();
}

export function hasRole(...roles: Role[]): boolean {
  return roles.some((role) => state.signedIn?.session.user.roles.includes(role));
}
