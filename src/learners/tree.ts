/** The `column` of a leaf. */
export const LEAF = -1;

export interface TreeNode {
  readonly column: number;
  /** A row goes left when its value is at most this. */
  readonly threshold: number;
  readonly left: number;
  readonly right: number;
  /** A leaf's output. */
  readonly value: number;
  /** The weight of the training rows that reached it. */
  readonly cover: number;
}

/** A binary tree, a typed array for each field of its nodes. The root is node 0, and children follow their parent. */
export type Tree = { readonly [Field in 'column' | 'left' | 'right']: Int32Array } & {
  readonly [Field in 'threshold' | 'value' | 'cover']: Float32Array;
};

export function packTree(nodes: readonly TreeNode[]): Tree {
  return {
    column: Int32Array.from(nodes, (node) => node.column),
    left: Int32Array.from(nodes, (node) => node.left),
    right: Int32Array.from(nodes, (node) => node.right),
    threshold: Float32Array.from(nodes, (node) => node.threshold),
    value: Float32Array.from(nodes, (node) => node.value),
    cover: Float32Array.from(nodes, (node) => node.cover),
  };
}

export function childTaken(tree: Tree, node: number, x: Float32Array): number {
  return x[tree.column[node]!]! <= tree.threshold[node]! ? tree.left[node]! : tree.right[node]!;
}

export function leafValue(tree: Tree, x: Float32Array): number {
  let node = 0;
  while (tree.column[node] !== LEAF) node = childTaken(tree, node, x);
  return tree.value[node]!;
}
