/**
 * Factors a symmetric positive definite matrix in place, from its lower triangle in row-major order.
 * The function returned solves A v = b in place, on the first `size` entries of b.
 */
export function choleskySolver(a: Float64Array, size: number): (b: Float64Array) => void {
  for (let i = 0; i < size; i++) {
    for (let j = 0; j <= i; j++) {
      let sum = a[i * size + j]!;
      for (let k = 0; k < j; k++) sum -= a[i * size + k]! * a[j * size + k]!;
      // The floor keeps a matrix that is singular to rounding from giving NaN.
      a[i * size + j] = i === j ? Math.sqrt(Math.max(sum, 1e-9)) : sum / a[j * size + j]!;
    }
  }
  return (b) => {
    for (let i = 0; i < size; i++) {
      for (let k = 0; k < i; k++) b[i]! -= a[i * size + k]! * b[k]!;
      b[i]! /= a[i * size + i]!;
    }
    for (let i = size - 1; i >= 0; i--) {
      for (let k = i + 1; k < size; k++) b[i]! -= a[k * size + i]! * b[k]!;
      b[i]! /= a[i * size + i]!;
    }
  };
}
