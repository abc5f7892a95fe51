import { warn } from '../../field-checks.ts';
import type { MutationResult } from '../../rule.ts';

/** Terraform's typed resources take any change of their spec for drift, and would undo it at every apply. */
export function leftToTerraform({ edits, ...result }: MutationResult): MutationResult {
  if (!edits?.length) return result;
  const violations = [
    warn(['spec'], 'no OS added, since Terraform would undo it; set node_selector "kubernetes.io/os" there'),
  ];
  return { evidence: result.evidence, images: result.images, violations };
}
