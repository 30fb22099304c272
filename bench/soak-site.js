// The soak's hospital: its patients, its keys, and a FHIR server that fails as each call's access token tells it to.

import { randomUUID } from 'node:crypto';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { listen } from '../dist/server/listen.js';

export const PUBLIC_URL = 'https://cds.example.org';
export const [EHR, IDP] = ['https://ehr.example.org', 'https://login.example.org'];

const CODES = 'E11.9 I10 J44.9 E78.5 I50.9 N18.30 F32.9 K21.9 M54.50 I48.91 E03.9 J45.909 G47.33'.split(' ');
const started = Date.now();
const ago = (days) => new Date(started - days * 86_400_000).toISOString();
const concept = (system, code) => ({ coding: [{ system, code }] });

export const bundleOf = (resources, more) => ({
  resourceType: 'Bundle',
  type: 'searchset',
  entry: resources.map((resource) => ({ resource })),
  ...more,
});

/** Each has their own age, diagnoses and results, and every id of theirs begins with the patient's. */
function patientOf(number) {
  const id = `pt${number}x`;
  const encounterId = `${id}-stay`;
  const [subject, encounter] = [{ reference: `Patient/${id}` }, { reference: `Encounter/${encounterId}` }];
  const birthDate = `${1940 + (number % 47)}-03-02`;
  const period = { start: ago(6), end: ago(1) };
  const conditions = [number, Math.floor(number / CODES.length), number * 5 + 3].map((pick, index) => ({
    ...{ resourceType: 'Condition', id: `${id}-c${index}`, subject, recordedDate: ago(50 + 70 * index) },
    code: concept('http://hl7.org/fhir/sid/icd-10-cm', CODES[pick % CODES.length]),
  }));
  const labs = [0.8, 2 + number / 100, 1.1].map((value, index) => ({
    ...{ resourceType: 'Observation', id: `${id}-o${index}`, subject, encounter, status: 'final' },
    category: [concept('http://terminology.hl7.org/CodeSystem/observation-category', 'laboratory')],
    code: concept('http://loinc.org', '2160-0'),
    valueQuantity: { value, unit: 'mg/dL' },
    effectiveDateTime: ago(5 - index),
  }));
  const resources = [
    { resourceType: 'Patient', id, gender: number % 2 ? 'male' : 'female', birthDate },
    { resourceType: 'Encounter', id: encounterId, subject, status: 'finished', class: { code: 'IMP' }, period },
    ...conditions,
    ...labs,
  ];
  return { id, encounterId, resources, conditions };
}

export const patients = Array.from({ length: 150 }, (_, number) => patientOf(number));

/** How a search for Conditions is answered. After those that are `mended`, the cards must be the usual ones. */
export const FHIR_FAULTS = {
  none: { mended: true, answer: ({ send }) => send() },
  late: { mended: true, answer: ({ send }) => setTimeout(send, 100) },
  throttled: {
    mended: true,
    answer: ({ send, response, isFirst }) => (isFirst ? response.writeHead(429).end() : send()),
  },
  silent: { answer: () => {} },
  down: { answer: ({ response }) => response.writeHead(500).end() },
  looping: { answer: ({ send, url }) => send({ link: [{ relation: 'next', url }] }) },
  cut: { answer: ({ response }) => response.write('{"resourceType":', () => response.destroy()) },
  html: { answer: ({ response }) => response.end('<html>Sign in</html>') },
  foreign: { answer: ({ response, other }) => response.end(JSON.stringify(bundleOf(other.conditions))) },
};

async function newKey() {
  const { privateKey, publicKey } = await generateKeyPair('ES256');
  const kid = randomUUID();
  return { privateKey, kid, jwk: { ...(await exportJWK(publicKey)), kid } };
}

const sign = ({ privateKey, kid }, claims, lifetime) =>
  new SignJWT(claims)
    .setProtectedHeader({ alg: 'ES256', kid })
    .setIssuedAt()
    .setExpirationTime(lifetime)
    .sign(privateKey);

export async function startSite() {
  const staffKey = await newKey();
  const keys = [await newKey()];
  const asked = new Set();
  const { url, server } = await listen(0, '127.0.0.1', (request, response) => {
    if (request.url === '/jwks')
      return site.keysAreDown
        ? response.destroy()
        : response.end(JSON.stringify({ keys: keys.slice(0, 2).map(({ jwk }) => jwk) }));
    const { authorization } = request.headers;
    const number = Number(/pt(\d+)x/.exec(request.url)[1]);
    const isFirst = !asked.has(authorization);
    asked.add(authorization);
    const send = (more) => response.end(JSON.stringify(bundleOf(patients[number].conditions, more)));
    const other = patients[(number + 1) % patients.length];
    FHIR_FAULTS[/ (\w+)/.exec(authorization)[1]].answer({ send, response, isFirst, other, url: url + request.url });
  });
  const site = {
    server,
    fhirUrl: `${url}/fhir`,
    keysAreDown: false,
    rotateKey: async () => void keys.unshift(await newKey()),
    clientToken: (path) => sign(keys[0], { iss: EHR, aud: PUBLIC_URL + path, jti: randomUUID() }, '1m'),
    coderToken: await sign(staffKey, { iss: IDP, aud: 'worklist', sub: 'coder' }, '1d'),
    config: {
      publicUrl: PUBLIC_URL,
      clients: [{ issuer: EHR, jwksUri: `${url}/jwks`, fhirServers: [`${url}/fhir`], requestsPerMinute: 1e6 }],
      users: [
        {
          ...{ issuer: IDP, audience: 'worklist', jwks: { keys: [staffKey.jwk] }, clients: [{ issuer: EHR }] },
          roles: { coder: { subjects: ['coder'] } },
        },
      ],
      deadlineMs: 1000,
      metrics: { token: randomUUID() },
    },
  };
  return site;
}
