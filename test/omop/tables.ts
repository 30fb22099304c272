/** One made-up person with a stay and an office visit. A test changes what it is about. */
export const PERSON = '9007199254740993';

export const TABLES: Record<string, string> = {
  person: `person_id,gender_concept_id,year_of_birth,month_of_birth,day_of_birth,race_concept_id,ethnicity_concept_id,location_id,provider_id
${PERSON},8532,1960,4,9,8516,38003564,7,31
2,8507,1980,,,0,0,,
`,
  location: `location_id,zip,latitude,longitude
7,02139,42.36,-71.1
`,
  visit_occurrence: `visit_occurrence_id,person_id,visit_concept_id,visit_start_date,visit_start_datetime,visit_end_date,visit_end_datetime,care_site_id
10,${PERSON},9201,2024-03-14,2024-03-14 08:00:00,2024-03-18,2024-03-18 15:30:00,5
11,${PERSON},9202,2024-06-20,,2024-06-20,,6
`,
  condition_occurrence: `condition_occurrence_id,person_id,condition_concept_id,condition_start_date,condition_start_datetime,condition_type_concept_id,condition_status_concept_id,visit_occurrence_id,condition_source_value,condition_source_concept_id
1,${PERSON},0,2024-03-14,,32821,32902,10,N179   ,0
2,${PERSON},0,2024-03-14,,32821,32902,10,N179   ,0
3,${PERSON},0,2024-03-14,,32817,,10,I10,0
4,${PERSON},0,2024-03-14,2024-03-14 08:00:00,32817,32890,10,R53.1,0
5,${PERSON},201826,2024-06-20,,32817,,11,DM,0
6,2,0,2024-01-15,,32817,,,LOCAL,0
`,
  measurement: `measurement_id,person_id,measurement_concept_id,measurement_date,measurement_datetime,value_as_number,operator_concept_id,visit_occurrence_id,measurement_source_value,unit_source_value,value_source_value
1,${PERSON},0,2024-03-15,2024-03-15 06:00:00,176.8,,10,14682-9,umol/L,
2,${PERSON},0,2024-03-15,2024-03-15 06:00:00,60,4172704,10,98979-8,mL/min/1.73m2,
3,${PERSON},0,2024-06-20,,,,11,4548-4,%,<5.5
`,
  observation: `observation_id,person_id,observation_concept_id,observation_date,observation_type_concept_id,value_as_string,visit_occurrence_id,observation_source_value
1,${PERSON},0,2024-03-14,32821,,10,Z794
2,${PERSON},0,2024-06-20,32817,Former smoker,11,72166-2
`,
  drug_exposure: `drug_exposure_id,person_id,drug_concept_id,drug_exposure_start_date,visit_occurrence_id,drug_source_value,route_source_value
1,${PERSON},0,2024-06-20,11,"Metformin 500 mg, tablet",PO
2,${PERSON},0,2024-06-20,11,fluticasone,nasal
`,
  procedure_occurrence: `procedure_occurrence_id,person_id,procedure_concept_id,procedure_date,procedure_type_concept_id,visit_occurrence_id,procedure_source_value
1,${PERSON},0,2024-03-16,32821,10,5A1D70Z
2,${PERSON},0,2024-06-20,32817,11,J1100
`,
  death: `person_id,death_date
2,2025-02-13
`,
  payer_plan_period: `payer_plan_period_id,person_id,payer_plan_period_start_date,payer_source_value
1,${PERSON},2024-01-01,Medicare
`,
  concept: `concept_id,concept_name,vocabulary_id,concept_code
201826,Type 2 diabetes mellitus,SNOMED,44054006
`,
};
