// SARIF 2.1.0, which code hosts show as remarks on the lines of a pull request.

import { isAbsolute, relative, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Outcome } from '../admission/decision.ts';
import { printable } from '../kube/format.ts';
import type { JsonObject } from '../kube/json.ts';
import type { Rule } from '../policy/rule.ts';
import type { Result } from './evaluate.ts';
import { type Located, locatedFindings, titleOf } from './locate.ts';

const SCHEMA = 'https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json';

function levelOf(outcome: Outcome, failOnChange: boolean): string {
  if (outcome === 'denied' || outcome === 'error' || (outcome === 'mutated' && failOnChange)) return 'error';
  return outcome === 'warned' || outcome === 'would-deny' ? 'warning' : 'note';
}

/** Code hosts match a path from the root of the checkout, which is where a job runs. */
function uriOf(file: string): string {
  const path = relative('.', file);
  const steps = path.split(sep);
  return steps[0] === '..' || isAbsolute(path) ? pathToFileURL(file).href : steps.map(encodeURIComponent).join('/');
}

/** Even in a plain message, SARIF reads `{0}` as a placeholder and `[a](b)` as a link. */
function literal(text: string): string {
  return text.replace(/[{}]/g, '$&$&').replaceAll('](', '] (');
}

function sarifResult(result: Result, { finding, changes, line }: Located, failOnChange: boolean): JsonObject {
  const edits = changes.map(({ path, after }) =>
    after === undefined ? `Removes ${path}.` : `Sets ${path} to ${JSON.stringify(after)}.`,
  );
  const artifactLocation = { uri: uriOf(result.manifest.source.name) };
  return {
    ruleId: finding.rule,
    level: levelOf(finding.outcome, failOnChange),
    message: { text: literal([`${titleOf(result)}: ${finding.outcome}: ${finding.reason}.`, ...edits].join(' ')) },
    locations: [{ physicalLocation: { artifactLocation, region: { startLine: line } } }],
    properties: { outcome: finding.outcome, mode: finding.mode },
  };
}

export function* sarifOutput(
  results: readonly Result[],
  tool: { version: string; rules: readonly Rule[] },
  failOnChange: boolean,
): Generator<string> {
  const rules = tool.rules.map(({ id, description }) => ({ id, shortDescription: { text: description } }));
  const found = results.flatMap((result) =>
    locatedFindings(result)
      .filter(({ finding }) => finding.outcome !== 'skipped')
      .map((located) => sarifResult(result, located, failOnChange)),
  );
  const run = { tool: { driver: { name: 'kube-usher', version: tool.version, rules } }, results: found };
  yield `${printable(JSON.stringify({ $schema: SCHEMA, version: '2.1.0', runs: [run] }))}\n`;
}
