declare module 'jstat' {
  const jStat: {
    readonly normal: { cdf(x: number, mean: number, deviation: number): number };
    readonly centralF: { cdf(x: number, numerator: number, denominator: number): number };
    readonly studentt: { inv(probability: number, degrees: number): number };
    ibeta(x: number, a: number, b: number): number;
  };
  export default jStat;
}
