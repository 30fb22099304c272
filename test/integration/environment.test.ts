import { shippedPath } from '../../src/platform/paths.js';
import { commandsIn } from '../cli/commands.js';
import { scratchFolder } from '../training/cohorts.js';

const { succeed } = commandsIn(scratchFolder());

// The errors were computed apart, with pandas and NumPy.
test.each([
  ['CA_ad_viz_plotval_data', 50.1015, 51.3171],
  ['EPAair_O3_NC2018_raw', 4.464, 5.9482],
  ['EPAair_O3_NC2019_raw', 4.6724, 6.2086],
  ['EPAair_PM25_NC2018_raw', 2.044, 2.3988],
  ['EPAair_PM25_NC2019_raw', 1.9063, 2.3122],
])('on %s, interpolation beats the regional daily mean', (name, rmse, regionalRmse) => {
  succeed(`environment import ${shippedPath(`../shared/records/air-quality/${name}.csv.gz`)} --out ${name}`);
  const [{ interpolation, regionalMean }] = JSON.parse(succeed(`environment check ${name} --json`));
  expect(interpolation.rmse).toBeLessThan(regionalMean.rmse);
  expect(interpolation.mae).toBeLessThan(regionalMean.mae);
  expect([interpolation.rmse, regionalMean.rmse]).toEqual([expect.closeTo(rmse, 2), expect.closeTo(regionalRmse, 2)]);
});
