import { prefetchFor } from '../../src/demo/prefetch.js';
import { type FhirServer, startFhirServer } from './open-server.js';

const CATEGORY = 'http://terminology.hl7.org/CodeSystem/observation-category';

const observation = (id, subject, category, encounter?) => ({
  resourceType: 'Observation',
  id,
  subject: { reference: subject },
  category: [{ coding: [{ system: CATEGORY, code: category }] }],
  ...(encounter && { encounter: { reference: encounter } }),
});

const resources: any[] = [
  { resourceType: 'Patient', id: 'a' },
  { resourceType: 'Patient', id: 'b' },
  observation('o1', 'Patient/a', 'laboratory', 'Encounter/e1'),
  observation('o2', 'urn:uuid:a', 'laboratory', 'urn:uuid:e1'),
  observation('o3', 'Patient/a', 'vital-signs'),
  observation('o4', 'Patient/b', 'laboratory'),
  observation('o5', 'Patient/a', 'laboratory'),
  { resourceType: 'Coverage', id: 'c', beneficiary: { reference: 'Patient/a' } },
  {
    resourceType: 'Claim',
    id: 'cl',
    patient: { reference: 'Patient/a' },
    item: [{ encounter: [{ reference: 'Encounter/e1' }] }],
  },
  {
    resourceType: 'MedicationAdministration',
    id: 'm',
    subject: { reference: 'Patient/a' },
    context: { reference: 'Encounter/e1' },
    category: { coding: [{ code: 'inpatient' }] },
  },
];

const idsIn = (bundle) => (bundle.entry ?? []).map(({ resource }) => resource.id);

describe('the sample FHIR server', () => {
  let server: FhirServer;
  const get = async (path): Promise<any> => (await fetch(new URL(path, `${server.url}/`))).json();

  beforeAll(async () => {
    server = await startFhirServer(resources, { pageSize: 3, corsOrigins: ['https://app.example'] });
  });
  afterAll(() => server.close());

  test('reads a resource', async () => {
    const response = await fetch(`${server.url}/Patient/b`);
    expect(response.headers.get('content-type')).toMatch(/^application\/fhir\+json/);
    expect(await response.json()).toEqual({ resourceType: 'Patient', id: 'b' });
  });

  test.each([
    ['Observation?patient=a&category=laboratory', ['o1', 'o2', 'o5']],
    [`Observation?subject=Patient/a&category=${CATEGORY}|vital-signs`, ['o3']],
    ['Observation?patient=a&category=other|vital-signs', []],
    ['Observation?patient=b,nobody,b', ['o4']],
    ['Observation?encounter=e1', ['o1', 'o2']],
    ['Observation?_id=o3,o4&category=laboratory', ['o4']],
    ['Observation?patient=b&unheard-of=1', ['o4']],
    ['Coverage?patient=a', ['c']],
    ['Claim?patient=a&encounter=Encounter/e1', ['cl']],
    ['MedicationAdministration?encounter=e1&category=inpatient', ['m']],
  ])('searches %s', async (path, ids) => {
    expect(idsIn(await get(path))).toEqual(ids);
  });

  test('searches by POST, with parameters in the URL and the form', async () => {
    const body = new URLSearchParams({ patient: 'a' });
    const response = await fetch(`${server.url}/Observation/_search?category=laboratory`, { method: 'POST', body });
    expect(idsIn(await response.json())).toEqual(['o1', 'o2', 'o5']);
  });

  test('leaves `entry` out when nothing matches', async () => {
    const bundle = await get('Procedure?patient=a');
    expect(bundle).toMatchObject({ type: 'searchset', total: 0 });
    expect(bundle).not.toHaveProperty('entry');
  });

  test.each([
    [200, [['o1', 'o2', 'o3'], ['o5']]],
    [
      2,
      [
        ['o1', 'o2'],
        ['o3', 'o5'],
      ],
    ],
    [0, [[]]],
  ])('pages by the smaller of _count=%i and its page size', async (count, expected) => {
    const pages = [];
    for (let next = `Observation?patient=a&_count=${count}`; next;) {
      const bundle = await get(next);
      expect(bundle.total).toBe(4);
      pages.push(idsIn(bundle));
      next = bundle.link.find(({ relation }) => relation === 'next')?.url;
    }
    expect(pages).toEqual(expected);
  });

  test('lists its types in /metadata', async () => {
    const { fhirVersion, rest } = await get('metadata');
    expect(fhirVersion).toBe('4.0.1');
    expect(rest[0].resource.map(({ type }) => type)).toContain('Coverage');
  });

  test.each([
    ['GET', 'Patient/nobody', 404],
    ['GET', 'nonsense', 404],
    ['GET', 'Patient?_count=many', 400],
    ['GET', 'Patient/%E0', 400],
    ['DELETE', 'Patient/a', 405],
  ])('answers %s %s with %i and an OperationOutcome', async (method, path, status) => {
    const response = await fetch(`${server.url}/${path}`, { method });
    expect(response.status).toBe(status);
    expect(await response.json()).toMatchObject({ resourceType: 'OperationOutcome' });
  });

  test.each([
    ['https://app.example', 'https://app.example'],
    ['https://other.example', null],
  ])('tells a browser at %s whether it may read', async (origin, allowed) => {
    const response = await fetch(`${server.url}/Patient/a`, { headers: { origin } });
    expect(response.headers.get('access-control-allow-origin')).toBe(allowed);
  });
});

test('prefetch is unpaged, null for a failed read, and absent where a token cannot be filled', () => {
  const prefetch = prefetchFor(
    resources,
    {
      patient: 'Patient/{{context.patientId}}',
      observations: 'Observation?patient={{context.patientId}}&_count=1',
      user: '{{context.userId}}',
      encounter: 'Encounter/{{context.encounterId}}',
    },
    { patientId: 'a', userId: 'Practitioner/nobody' },
  );
  expect(Object.keys(prefetch)).toEqual(['patient', 'observations', 'user']);
  expect(prefetch.patient).toBe(resources[0]);
  expect(idsIn(prefetch.observations)).toEqual(['o1', 'o2', 'o3', 'o5']);
  expect(prefetch.user).toBeNull();
});
