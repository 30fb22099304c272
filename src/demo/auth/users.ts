import type { DemoEhr } from '../../views/app/api.js';

export type SampleUser = DemoEhr['users'][number];

/** Invented people, who need no password. An id_token lists their roles in the claim `roles`. */
export const SAMPLE_USERS: readonly SampleUser[] = [
  { id: 'physician', name: 'Dr. Priya Sample', about: 'A physician, who may also see the models', roles: ['analyst'] },
  { id: 'coder', name: 'Carl Sample', about: 'A coder, who decides the findings of the worklist', roles: ['coder'] },
  { id: 'manager', name: 'Mona Sample', about: 'A manager, who runs reviews and sees the models', roles: ['manager'] },
  { id: 'reviewer', name: 'Dr. Ravi Sample', about: 'A reviewer, who judges blinded cases', roles: ['reviewer'] },
  {
    id: 'privacy',
    name: 'Pat Sample',
    about: 'A privacy officer, who reads the access log',
    roles: ['privacy-officer'],
  },
  { id: 'visitor', name: 'Vic Sample', about: 'Someone with no role', roles: [] },
];

export const DEFAULT_USER = SAMPLE_USERS[0]!;

export const findUser = (id: string | undefined): SampleUser | undefined => SAMPLE_USERS.find((user) => user.id === id);
